#include "base/model/records.h"

#include "base/model/limits.h"
#include "base/os/crypto.h"
#include "base/text/encoding.h"
#include "base/text/utf8.h"

namespace runsdk::internal {
namespace {

Value DetailsForScript(const ScriptError& error) {
  const auto* detailed = dynamic_cast<const DetailedError*>(&error);
  if (detailed == nullptr || detailed->details().kind() != Value::Kind::kObject) return {};
  ResolvedLimits limits = kDefaultLimits;
  limits.value_bytes = 128 << 10;
  limits.value_depth = 64;
  return CheckFits(detailed->details(), limits, "") ? Value() : detailed->details();
}

}  // namespace

Request WithoutSecrets(Request request, const Places& secrets) {
  if (secrets.empty()) return request;
  // A login URL contains random text, in which a three-digit secret would often occur by chance.
  static constexpr size_t kShortestInAddress = 5;
  Scrubber scrubber =
      request.kind == RequestKind::kAuth ? Scrubber(kShortestInAddress) : Scrubber();
  scrubber.Learn(request.args, secrets);
  request.args = Redact(request.args, secrets);
  for (Decision& approval : request.approvals) {
    scrubber.Learn(approval.args, secrets);
    approval.args = Redact(approval.args, secrets);
    approval.reason = scrubber.Scrub(std::move(approval.reason));
  }
  request.details = scrubber.ScrubStrings(request.details);
  return request;
}

bool RequestStanding::settled() const {
  if (decisions.empty()) return false;
  return decisions.back().action != Action::kApprove ||
         Satisfy(DecidersOf(decisions), request.approvers, request.principal);
}

void RequestStanding::Add(const Decision& decision) {
  decisions.push_back(decision);
  request.approvals = settled() ? std::vector<Decision>() : decisions;
}

std::string NewRunId() { return "run_" + ToHex(RandomBytes(12)); }

std::string IdempotencyKey(const Header& header, uint32_t index, const ScriptCall& call) {
  const std::string digest = Digest({"call", header.run_id, std::to_string(index),
                                     header.functions[call.function], call.args.text()});
  return ToHex(digest.substr(0, 16));
}

const SecretPlaces& SecretsOf(const Header& header, const std::string& function) {
  static const SecretPlaces kNone;
  const auto found = header.secrets.find(function);
  return found == header.secrets.end() ? kNone : found->second;
}

Failure FailureForScript(const std::exception_ptr& exception, std::string_view function) {
  try {
    std::rethrow_exception(exception);
  } catch (const ScriptError& error) {
    return {.code = error.code().empty() ? code::kHostError : Excerpt(error.code(), 128),
            .message = Excerpt(error.what(), 16384),
            .details = DetailsForScript(error)};
  } catch (...) {
    return {
        .code = code::kHostError,
        .message = std::string(function) + " failed in the host; the application has the details",
        .cause = exception};
  }
}

}  // namespace runsdk::internal
