#include "base/net/url.h"

#include <arpa/inet.h>
#include <curl/curl.h>

#include <algorithm>
#include <memory>

#include "base/text/encoding.h"
#include "base/text/identifier.h"
#include "base/text/strings.h"
#include "base/text/utf8.h"
#include "runsdk/convert.h"

namespace runsdk::internal {
namespace {

using UrlHandle = std::unique_ptr<CURLU, void (*)(CURLU*)>;

std::string FormDecoded(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '+', ' ');
  return PercentDecoded(spaced);
}

// What needs no escape has none, what a URL may not have gets one, and each is in capitals.
std::string Respelt(std::string_view text, std::string_view allowed) {
  std::string out;
  for (size_t at = 0; at < text.size(); ++at) {
    const std::optional<char> escaped = PercentEscapeAt(text, at);
    const char c = escaped.value_or(text[at]);
    if (escaped) at += 2;
    const bool stays = !escaped && allowed.find(c) != std::string::npos;
    out += stays ? std::string(1, c) : PercentEncoded({&c, 1});
  }
  return out;
}

std::string PartOf(const UrlHandle& url, CURLUPart which) {
  char* found = nullptr;
  curl_url_get(url.get(), which, &found, CURLU_NO_DEFAULT_PORT);
  std::string copy = found == nullptr ? "" : found;
  curl_free(found);
  return copy;
}

std::string Resolved(const std::string& text, const std::string& base) {
  const UrlHandle url(curl_url(), curl_url_cleanup);
  const bool read = curl_url_set(url.get(), CURLUPART_URL, base.c_str(), 0) == CURLUE_OK &&
                    curl_url_set(url.get(), CURLUPART_URL, text.c_str(), 0) == CURLUE_OK;
  return read ? PartOf(url, CURLUPART_URL) : "";
}

}  // namespace

Url Url::Normalize(std::string_view text, const std::string& base) {
  static constexpr size_t kMaxBytes = 65536;
  static constexpr std::string_view kInPath = "!$&'()*+,;=:@/[]";
  const auto refuse = [&](const char* problem) {
    throw ValueMismatch("the URL " + std::string(Value(Excerpt(text, 200)).text()) + " " + problem);
  };
  text = TrimToken(text);
  if (text.size() > kMaxBytes) refuse("is longer than 65536 bytes");
  text = text.substr(0, text.find('#'));
  if (std::ranges::any_of(text, [](unsigned char c) { return c < ' ' || c == 0x7F; }))
    refuse("has a control character");
  const size_t mark = text.find('?');
  // Parsers disagree on whether it is a slash.
  if (text.substr(0, mark).find('\\') != std::string::npos) refuse("has a backslash");
  std::string whole = Respelt(text.substr(0, mark), kInPath);
  if (mark != std::string::npos)
    whole += "?" + Respelt(text.substr(mark + 1), std::string(kInPath).append("?"));
  std::optional<Url> url = Parse(base.empty() ? whole : Resolved(whole, base));
  if (url && url->host.ends_with('.'))
    url = Parse(url->text().erase(url->origin.find("://") + 2 + url->host.size(), 1));
  if (!url) refuse("must start with http:// or https:// and a host, and have no user in it");
  const auto is_plain = [](char c) {
    return IsLower(c) || IsDigit(c) || c == '-' || c == '_' || c == '.';
  };
  const std::string& host = url.value().host;
  if (!host.starts_with('[') && (!std::ranges::all_of(host, is_plain) || host.ends_with('.')))
    refuse("needs a host in ASCII; new URL(url).href gives that");
  return *url;
}

std::string Url::port() const {
  const size_t end = origin.find("://") + 3 + host.size();
  return end < origin.size() ? origin.substr(end + 1) : is_https() ? "443" : "80";
}

std::optional<Url> Url::Parse(const std::string& text) {
  const UrlHandle parsed(curl_url(), curl_url_cleanup);
  if (text.find('\0') != std::string::npos ||
      curl_url_set(parsed.get(), CURLUPART_URL, text.c_str(), CURLU_DISALLOW_USER) != CURLUE_OK)
    return std::nullopt;
  const auto part = [&](CURLUPart which) { return PartOf(parsed, which); };
  const std::string scheme = LowerCase(part(CURLUPART_SCHEME));
  if (scheme != "http" && scheme != "https") return std::nullopt;
  const std::string host = LowerCase(part(CURLUPART_HOST));
  const std::string port = part(CURLUPART_PORT);
  return Url{.origin = scheme + "://" + host + (port.empty() ? "" : ":" + port),
             .host = host,
             .path = part(CURLUPART_PATH),
             .query = part(CURLUPART_QUERY)};
}

bool Url::is_loopback() const {
  in_addr address{};
  return host == "localhost" || host == "[::1]" ||
         (host.starts_with("127.") && inet_pton(AF_INET, host.c_str(), &address) == 1);
}

std::string FormText(const Form& form) {
  std::string out;
  for (const auto& [name, value] : form) {
    if (!value.empty()) out += (out.empty() ? "" : "&") + name + "=" + PercentEncoded(value);
  }
  return out;
}

Form ParseForm(std::string_view text) {
  Form form;
  for (const std::string_view field : Split(text, '&')) {
    const size_t equals = field.find('=');
    if (equals != std::string_view::npos)
      form.emplace(FormDecoded(field.substr(0, equals)), FormDecoded(field.substr(equals + 1)));
  }
  return form;
}

std::string LowerCase(std::string_view text) {
  std::string out;
  for (const char c : text) out += IsUpper(c) ? static_cast<char>(c - 'A' + 'a') : c;
  return out;
}

}  // namespace runsdk::internal
