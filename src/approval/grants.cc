#include "approval/grants.h"

#include "approval/policy_reader.h"
#include "base/arguments.h"
#include "base/crypto.h"
#include "base/encoding.h"

namespace runsdk::internal {
namespace {

constexpr size_t kMaxBoundsBytes = 65536;
constexpr int64_t kLongestMs = int64_t{3650} * 24 * 3600 * 1000;

std::vector<Condition> ReadBounds(const Value& args, Paths& paths) {
  const Document document{.name = "the `args` of the grant", .data = args};
  return ReadConditions(Node(document), paths);
}

}  // namespace

void CheckGrantTerms(const GrantTerms& terms, const Request& request) {
  const auto refuse = [&](const std::string& problem) {
    throw Error(code::kInvalidDecision,
                "the decision on " + request.id + " is refused: " + problem);
  };
  if (terms.max_calls < 1 || terms.max_calls > 1'000'000'000)
    refuse("a grant needs its most calls, from 1 to 1000000000");
  if (terms.expires_in_ms && (*terms.expires_in_ms < 1 || *terms.expires_in_ms > kLongestMs))
    refuse("a grant may last from 1 ms to ten years");
  if (terms.per == GrantTerms::Per::kPrincipal) {
    if (request.principal.empty()) refuse("the run has no principal to give a grant to");
    if (!terms.expires_in_ms) refuse("a grant for a principal needs a time at which it expires");
  }
  if (terms.args.is_undefined()) return;
  if (terms.args.text().size() > kMaxBoundsBytes) refuse("the `args` of a grant may have 64 KiB");
  try {
    Paths paths;
    ReadBounds(terms.args, paths);
  } catch (const Error& error) {
    refuse(error.what());
  }
}

GrantRecord NewGrant(const RequestStanding& standing, const std::string& application, Millis now) {
  const Request& request = standing.request;
  const Decision& last = standing.decisions.back();
  const GrantTerms& terms = last.grant.value();
  const std::vector<Decider> deciders = DecidersOf(standing.decisions);
  return {
      .grant = {.id = "grant_" + ToHex(RandomBytes(12)),
                .application = application,
                .scope = request.scope,
                .principal = request.principal,
                .function = request.function,
                .run_id = terms.per == GrantTerms::Per::kRun ? request.run_id : "",
                .args = terms.args,
                .max_calls = terms.max_calls,
                .expires_at = terms.expires_in_ms
                                  ? std::optional(ToTime(now + *terms.expires_in_ms))
                                  : std::nullopt,
                .request_id = request.id,
                .by = NamesOf(deciders),
                .created_at = ToTime(now)},
      .deciders = deciders,
      .digest = CallDigest(request.function, last.args.is_undefined() ? request.args : last.args)};
}

std::string GrantHolder(const std::string& application, const std::string& scope,
                        const std::string& principal, const std::string& function,
                        const std::string& run_id) {
  return ToHex(Digest({"grant", application, scope, principal, function, run_id}).substr(0, 16));
}

GrantBounds::GrantBounds(const GrantRecord& record) {
  if (record.grant.args.is_undefined()) {
    digest_ = record.digest;
  } else {
    conditions_ = ReadBounds(record.grant.args, paths_);
  }
}

bool GrantBounds::Cover(const Value& arguments, const std::string& digest) const {
  if (!digest_.empty()) return digest == digest_;
  return Lookup(paths_, arguments, true).Test(conditions_) == Fit::kYes;
}

}  // namespace runsdk::internal
