#include "capabilities/http/url.h"

#include <arpa/inet.h>
#include <curl/curl.h>

#include <algorithm>
#include <memory>
#include <ranges>

#include "base/encoding.h"
#include "base/identifier.h"

namespace runsdk::internal {
namespace {

std::string FormDecoded(std::string_view text) {
  std::string out;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto byte = text[at] == '%' ? FromHex(text.substr(at + 1, 2)) : std::nullopt;
    if (byte && !byte->empty()) {
      out += *byte;
      at += 2;
    } else {
      out += text[at] == '+' ? ' ' : text[at];
    }
  }
  return out;
}

}  // namespace

std::optional<Url> Url::Parse(const std::string& text) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl_url(), curl_url_cleanup);
  if (text.find('\0') != std::string::npos ||
      curl_url_set(parsed.get(), CURLUPART_URL, text.c_str(), CURLU_DISALLOW_USER) != CURLUE_OK)
    return std::nullopt;
  const auto part = [&](CURLUPart which) {
    char* found = nullptr;
    curl_url_get(parsed.get(), which, &found, CURLU_NO_DEFAULT_PORT);
    std::string copy = found == nullptr ? "" : found;
    curl_free(found);
    return copy;
  };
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

std::string PercentEncoded(std::string_view text) {
  static constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string out;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (IsUpper(c) || IsLower(c) || IsDigit(c) || c == '-' || c == '.' || c == '_' || c == '~') {
      out += c;
    } else {
      out += {'%', kDigits[byte / 16U], kDigits[byte % 16U]};
    }
  }
  return out;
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
  for (const auto part : text | std::views::split('&')) {
    const std::string_view field(part.begin(), part.end());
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
