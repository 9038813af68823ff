#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace runsdk::internal {

// One of http or https, as libcurl reads it.
struct Url {
  // Nothing for any other, or for one with a user name in it.
  static std::optional<Url> Parse(const std::string& text);
  // The one spelling of what a script wrote, which parses to itself again. With a `base`, it may be
  // relative. Throws ValueMismatch.
  static Url Normalize(std::string_view text, const std::string& base = "");

  // As in "https://example.com:8443", in lower case and without a port that is the default.
  std::string origin{};
  std::string host{};
  std::string path{};
  std::string query{};

  bool is_https() const { return origin.starts_with("https:"); }
  bool is_loopback() const;
  std::string port() const;
  std::string text() const { return origin + path + (query.empty() ? "" : "?" + query); }
};

using Form = std::map<std::string, std::string>;

std::string PercentEncoded(std::string_view text);
std::string PercentDecoded(std::string_view text);
// Leaves out the fields that are empty.
std::string FormText(const Form& form);
Form ParseForm(std::string_view text);

std::string LowerCase(std::string_view text);

}  // namespace runsdk::internal
