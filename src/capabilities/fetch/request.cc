#include "capabilities/fetch/request.h"

#include <algorithm>
#include <array>

#include "base/text/encoding.h"
#include "base/text/identifier.h"
#include "base/text/utf8.h"
#include "runsdk/reflect.h"

namespace runsdk::internal {
namespace {

struct GivenRequest {
  std::optional<std::string> method{};
  std::string url{};
  std::optional<Headers> headers{};
  Value body{};
};
RUNSDK_STRUCT(GivenRequest, method, url, headers, body)

// The standard drops these too. They are about the connection, which is the host's affair.
bool IsDroppedHeader(std::string_view name) {
  static constexpr std::array kNames{"accept-encoding", "connection",        "content-length",
                                     "expect",          "keep-alive",        "te",
                                     "trailer",         "transfer-encoding", "upgrade"};
  return std::ranges::count(kNames, name) > 0;
}

// With these, a server or a gateway would take the request for another than was judged.
bool IsMisleadingHeader(std::string name) {
  static constexpr std::array kStarts{
      "proxy-",      "x-forwarded-", "x-http-method", "x-method-override",
      "x-original-", "x-rewrite-",   "x-real-ip"};
  std::ranges::replace(name, '_', '-');
  return name == "host" || name == "forwarded" ||
         std::ranges::any_of(kStarts, [&](const char* start) { return name.starts_with(start); });
}

Headers CheckedHeaders(const Headers& given) {
  static constexpr size_t kMaxBytes = 65536;
  Headers headers;
  size_t bytes = 0;
  for (const auto& [spelt, value] : given) {
    const std::string name = LowerCase(spelt);
    const auto refuse = [&](const char* problem) {
      throw ValueMismatch("the header " + std::string(Value(Excerpt(name, 100)).text()) + problem);
    };
    bytes += name.size() + value.size() + 4;
    if (bytes > kMaxBytes) refuse(" takes the headers past 65536 bytes");
    if (!IsHeaderName(name) || !IsHeaderValue(value))
      refuse(" has a line break, or a character that is not printable ASCII");
    if (IsMisleadingHeader(name)) refuse(" is not for a script to set");
    if (!IsDroppedHeader(name) && !headers.emplace(name, value).second) refuse(" is there twice");
  }
  return headers;
}

}  // namespace

bool IsHeaderForScripts(const std::string& name) {
  return IsHeaderName(name) && !IsMisleadingHeader(name) && !IsDroppedHeader(name);
}

std::string MethodNamed(const std::string& text) {
  std::string method = text;
  for (char& c : method) c = IsLower(c) ? static_cast<char>(c - 'a' + 'A') : c;
  if (method.empty() || method.size() > 32 || !std::ranges::all_of(method, IsUpper) ||
      method == "CONNECT" || method == "TRACE" || method == "TRACK")
    throw ValueMismatch(std::string(Value(Excerpt(text, 40)).text()) +
                        " is no method that can be used");
  return method;
}

bool IsReadingMethod(const std::string& method) { return method == "GET" || method == "HEAD"; }

FetchRequest FetchRequest::Read(const Value& args) {
  const auto list = args.As<std::vector<GivenRequest>>();
  if (list.size() != 1) throw ValueMismatch("expected one request");
  const GivenRequest& given = list[0];
  FetchRequest request{.method = MethodNamed(given.method.value_or("GET")),
                       .url = Url::Normalize(given.url),
                       .headers = CheckedHeaders(given.headers.value_or(Headers())),
                       .body = given.body};
  if (request.body.is_undefined()) return request;
  if (IsReadingMethod(request.method)) throw ValueMismatch(request.method + " cannot have a body");
  // A person can read it if it is text.
  if (const std::string bytes = request.BodyBytes(); request.body.kind() == Value::Kind::kBytes &&
                                                     IsUtf8(bytes) &&
                                                     bytes.find('\0') == std::string::npos)
    request.body = bytes;
  return request;
}

Value FetchRequest::ToArguments() const {
  return Value::Array(
      {GivenRequest{.method = method,
                    .url = url.text(),
                    .headers = headers.empty() ? std::nullopt : std::optional(headers),
                    .body = body}});
}

std::string FetchRequest::BodyBytes() const {
  if (body.is_undefined()) return "";
  return body.kind() == Value::Kind::kBytes ? std::string(AsChars(body.As<Bytes>()))
                                            : body.As<std::string>();
}

std::string FetchRequest::Brief() const {
  return method + " " + Excerpt(url.origin + url.path, 300);
}

}  // namespace runsdk::internal
