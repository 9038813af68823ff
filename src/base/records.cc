#include "base/records.h"

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/utf8.h"

namespace runsdk::internal {

std::string IdempotencyKey(const Header& header, uint32_t index, const ScriptCall& call) {
  const std::string digest = Digest({"call", header.run_id, std::to_string(index),
                                     header.functions[call.function], call.args.text()});
  return ToHex(digest.substr(0, 16));
}

Failure FailureForScript(const std::exception_ptr& exception, std::string_view function) {
  try {
    std::rethrow_exception(exception);
  } catch (const ScriptError& error) {
    return {.code = error.code().empty() ? code::kHostError : Excerpt(error.code(), 128),
            .message = Excerpt(error.what(), 16384)};
  } catch (...) {
    return {
        .code = code::kHostError,
        .message = std::string(function) + " failed in the host; the application has the details",
        .cause = exception};
  }
}

}  // namespace runsdk::internal
