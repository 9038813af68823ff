#include "capabilities/openapi/response.h"

#include "base/model/limits.h"
#include "base/net/url.h"
#include "base/text/encoding.h"
#include "base/text/utf8.h"
#include "base/value/sketch.h"
#include "capabilities/files/charset.h"
#include "runsdk/call.h"
#include "runsdk/plain_json.h"
#include "runsdk/text.h"

namespace runsdk::internal::openapi {
namespace {

// A byte order mark overrides the charset of the media type.
std::optional<std::string> TextOfBody(const std::string& body, const std::string& type) {
  static constexpr std::string_view kParameter = "charset=";
  const size_t at = LowerCase(type).find(kParameter);
  if (at == std::string::npos || Charset::Marking(body)) return DecodeText(body);
  std::string name = type.substr(at + kParameter.size());
  std::erase(name, '"');
  auto charset =
      Result<Charset>::Of([&] { return Charset::Named(name.substr(0, name.find(';'))); });
  return charset.ok() && !IsJsonMediaType(type) ? charset.value().Decode(body) : DecodeText(body);
}

void ReadAnswerBody(Operation::Gives gives, bool needs_structure, const HttpResponse& response,
                    Answer& answer) {
  using Gives = Operation::Gives;
  const std::string type = response.header("content-type");
  const bool says_json = IsJsonMediaType(type);
  const std::optional<std::string> text =
      gives == Gives::kFile ? std::nullopt : TextOfBody(response.body, type);
  if (gives == Gives::kJson || (gives == Gives::kUnknown && says_json)) {
    auto parsed = Result<Value>::Of([&] { return ParsePlainJson(text ? *text : response.body); });
    if (parsed.ok()) {
      answer.body = parsed.value();
      return;
    }
    // A page, such as that of a proxy's login, must not pass for the data.
    answer.is_malformed = says_json || needs_structure || BareMediaType(type) == "text/html";
  }
  if (text && (gives == Gives::kText || type.empty() || IsTextMediaType(type))) {
    answer.body = *text;
  } else {
    const auto bytes = std::as_bytes(std::span(response.body));
    answer.body = Blob{.bytes = {bytes.begin(), bytes.end()},
                       .type = IsHeaderValue(type) ? LowerCase(type) : ""};
  }
}

}  // namespace

Answer ReadAnswer(const Operation& operation, const HttpResponse& response,
                  const std::string& url) {
  Answer answer{.status = response.status,
                .missing = response.error,
                .retry_after = Excerpt(response.header("retry-after"), 100)};
  if (response.status / 100 == 3 && response.headers.contains("location")) {
    const std::string location = response.header("location");
    auto next = Result<Url>::Of([&] { return Url::Normalize(location, url); });
    answer.location = next.ok() ? next.value().text() : location;
  }
  const bool is_success = response.status / 100 == 2;
  const Operation::Gives gives = is_success ? operation.gives : Operation::Gives::kUnknown;
  const bool is_content = gives == Operation::Gives::kText || gives == Operation::Gives::kFile;
  if (operation.method == "HEAD") {
    if (is_success) answer.body = response.headers;
  } else if (!response.body.empty() || (is_content && response.status == 200)) {
    ReadAnswerBody(gives, is_success && operation.gives_structure, response, answer);
  }
  return answer;
}

void ThrowHttpError(const Answer& answer, const std::string& start, const std::string& advice,
                    bool may_have_written) {
  // So that the details stay within the bounds of DetailedError.
  ResolvedLimits limits = kDefaultLimits;
  limits.value_bytes = 100 << 10;
  limits.value_depth = 32;
  Value body = answer.body;
  if (CheckFits(body, limits, ""))
    body = body.kind() == Value::Kind::kString ? Excerpt(body.As<std::string>(), 16384)
                                               : Sketch(body, 16384);
  ValueWriter details;
  details.BeginObject().Member("status", answer.status).Member("body", body);
  if (!answer.location.empty()) details.Member("location", Excerpt(answer.location, 8192));
  if (!answer.retry_after.empty()) details.Member("retryAfter", answer.retry_after);
  if (may_have_written) details.Member("mayHaveTakenEffect", true);
  throw DetailedError(code::kHttpError,
                      start + " gave status " + std::to_string(answer.status) +
                          (body.is_undefined() ? "" : ": " + Sketch(body, 300)) + advice +
                          (may_have_written ? ". The write may have taken effect" : ""),
                      details.EndObject().Finish());
}

}  // namespace runsdk::internal::openapi
