#include "approval/grants.h"

#include "approval/policy_reader.h"
#include "base/model/arguments.h"
#include "base/model/labels.h"
#include "base/os/crypto.h"
#include "base/text/encoding.h"

namespace runsdk::internal {
namespace {

constexpr size_t kMaxBoundsBytes = 65536;
constexpr int64_t kLongestMs = int64_t{3650} * 24 * 3600 * 1000;

std::vector<Condition> ReadBounds(const Value& args, Paths& paths) {
  const Document document{.name = "the `args` of the grant", .data = args};
  return ReadConditions(Node(document), paths);
}

std::string GrantHolder(const Caller& caller, const std::string& digest) {
  return ToHex(Digest({"grant", caller.application, caller.scope, caller.principal, caller.function,
                       caller.run_id, digest})
                   .substr(0, 16));
}

}  // namespace

void CheckGrantTerms(const Decision& decision, const Request& request) {
  const GrantTerms& terms = decision.grant.value();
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
  const bool edits = !decision.args.is_undefined();
  if (terms.args.is_undefined() && edits)
    refuse("a grant that comes with an edit needs `args` of its own");
  if (terms.args.is_undefined()) return;
  if (terms.args.text().size() > kMaxBoundsBytes) refuse("the `args` of a grant may have 64 KiB");
  Paths paths;
  try {
    ReadBounds(terms.args, paths);
  } catch (const Error& error) {
    refuse(error.what());
  }
  ArgumentPaths arguments(request.arguments);
  for (const std::string& path : paths) {
    Value value = request.arguments;
    for (const std::string& step : StepsOfPath(path)) {
      value = ValueAt(value, {&step, 1});
      if (value == kRedacted) refuse("a grant cannot go by " + path + ", which is secret");
    }
    if (arguments.At(path).is_undefined() && !edits)
      refuse("the grant goes by " + path + ", which is not among the `arguments` of the request");
  }
}

std::string GrantId(const std::string& run_id, uint32_t call) {
  return "grant_" + ToHex(Digest({"grant", run_id, std::to_string(call)}).substr(0, 12));
}

GrantRecord NewGrant(const RequestStanding& standing, const std::string& application, Millis now) {
  const Request& request = standing.request;
  const Decision& last = standing.decisions.back();
  const GrantTerms& terms = last.grant.value();
  const std::vector<Decider> deciders = DecidersOf(standing.decisions);
  return {.grant = {.id = GrantId(request.run_id, standing.call),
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
          .digest = CallDigest(request.function, request.args),
          .version = request.version,
          .labels = NamesOf(request.labels)};
}

std::string HolderOf(const GrantRecord& record) {
  const Grant& grant = record.grant;
  return GrantHolder({.application = grant.application,
                      .run_id = grant.run_id,
                      .scope = grant.scope,
                      .principal = grant.principal,
                      .function = grant.function},
                     grant.args.is_undefined() ? record.digest : "");
}

std::array<std::string, 4> HoldersFor(const Caller& caller, const std::string& digest) {
  Caller anywhere = caller;
  anywhere.run_id.clear();
  return {GrantHolder(caller, digest), GrantHolder(caller, ""), GrantHolder(anywhere, digest),
          GrantHolder(anywhere, "")};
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
