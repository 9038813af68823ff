#pragma once

#include <string>

#include "base/net/http_client.h"
#include "capabilities/openapi/operation.h"
#include "runsdk/reflect.h"

namespace runsdk::internal::openapi {

struct Answer {
  int status = 0;
  // Parsed JSON, text, a Blob, or undefined if there is none. For HEAD, the headers.
  Value body{};
  // Why there is no body, although the server sent one.
  std::string missing{};
  // The body is text where JSON was due.
  bool is_malformed = false;
  // The absolute URL of a redirect.
  std::string location{};
  std::string retry_after{};
};
RUNSDK_STRUCT(Answer, status, body, missing, is_malformed, location, retry_after)

// `url` is that of the request.
Answer ReadAnswer(const Operation& operation, const HttpResponse& response, const std::string& url);

// Throws the HTTP_ERROR of an answer, with `status` and `body` for the script. `start` begins the
// message, and `advice` ends it.
[[noreturn]] void ThrowHttpError(const Answer& answer, const std::string& start,
                                 const std::string& advice, bool may_have_written = false);

}  // namespace runsdk::internal::openapi
