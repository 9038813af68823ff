#include "server/apps/response.h"

#include <array>
#include <span>

#include "base/text/encoding.h"
#include "server/apps/code.h"

namespace runsdk::server {
namespace {

// Any other could have a credential in it, or act on the inbox's origin.
constexpr std::array kHeadersIn{"accept",   "accept-language", "content-type",
                                "if-match", "if-none-match",   "webhook-id"};
constexpr std::array kHeadersOut{"content-disposition", "content-language", "content-type", "etag",
                                 "last-modified"};

struct AppResponse {
  int status = 0;
  Headers headers;
  Value body;
};
RUNSDK_STRUCT(AppResponse, status, headers, body)

Headers Among(const Headers& headers, std::span<const char* const> names) {
  Headers kept;
  for (const char* name : names) {
    if (headers.contains(name)) kept[name] = VisibleText(headers.at(name).substr(0, 1000));
  }
  return kept;
}

// The listener sends only ASCII, and browsers decode these escapes in the name of a download.
Headers WithEscapedFileName(Headers headers) {
  const auto found = headers.find("content-disposition");
  if (found == headers.end()) return headers;
  std::string escaped;
  for (const char c : found->second)
    escaped += c >= ' ' && c <= '~' ? std::string(1, c) : internal::PercentEncoded({&c, 1});
  found->second = std::move(escaped);
  return headers;
}

}  // namespace

Headers HeadersForApp(const Headers& headers) { return Among(headers, kHeadersIn); }

std::optional<Reply> ResponseIn(const Outcome& outcome) {
  auto reply = Result<Reply>::Of([&] {
    const auto response = outcome.value.As<AppResponse>();
    return Reply{.status = response.status,
                 .headers = WithEscapedFileName(Among(response.headers, kHeadersOut)),
                 .body = BytesOf(response.body)};
  });
  if (!reply.ok() || reply.value().status < 200 || reply.value().status > 599) return std::nullopt;
  return std::move(reply.value());
}

std::optional<std::string> LocationIn(const Outcome& outcome, const std::string& target) try {
  static constexpr char kApp[] = "http://app";
  static constexpr size_t kMaxBytes = 4000;
  // The body may be large, and most responses have no Location.
  const int status = outcome.value["status"].As<int>();
  if (status != 201 && status / 100 != 3) return std::nullopt;
  const auto response = outcome.value.As<AppResponse>();
  const auto found = response.headers.find("location");
  if (found == response.headers.end()) return std::nullopt;
  const std::string& given = found->second;
  const size_t hash = std::min(given.find('#'), given.size());
  const auto url = internal::Url::Normalize(hash == 0 ? target : given, kApp + target);
  // A browser takes two slashes for the start of a host, and an escaped ".." for a step up.
  if (url.origin != kApp || url.path.starts_with("//") ||
      (internal::PercentDecoded(url.path) + "/").find("/../") != std::string::npos)
    return std::nullopt;
  std::string location = url.text().substr(url.origin.size());
  for (const char c : given.substr(hash))
    location += c > ' ' && c <= '~' ? std::string(1, c) : internal::PercentEncoded({&c, 1});
  return location.size() <= kMaxBytes ? std::optional(location) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

bool HasGivenUp(const Outcome& outcome) {
  return outcome.failed() && (!outcome.error.resumable || outcome.error.code == code::kTimeLimit ||
                              outcome.error.code == code::kSetAside);
}

}  // namespace runsdk::server
