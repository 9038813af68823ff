#include "checkpoint/continuation.h"

#include <charconv>
#include <utility>

#include "base/text/encoding.h"
#include "runsdk/text.h"

namespace runsdk::internal {
namespace {

constexpr std::string_view kFamily = "runsdk";
constexpr std::string_view kPrefix = "runsdk1.";
constexpr std::string_view kContext = "continuation";
constexpr std::string_view kNextJournal = "\n[\"header\",";

}  // namespace

std::string SealContinuation(const Keyring& keys, const Journal& journal, Millis expires_at,
                             const ScriptChain& earlier) {
  std::string text = std::to_string(expires_at) + "\n";
  for (const auto& run : earlier) text += run->text();
  std::string token(kPrefix);
  AppendBase64(token, keys.Seal(kContext, text.append(journal.text())), Base64::kUrl);
  return token;
}

Journal OpenContinuation(const Keyring& keys, std::string_view token, Millis now,
                         ScriptChain* earlier) {
  token = TrimToken(token);
  if (!token.starts_with(kPrefix)) {
    const size_t dot = token.find_first_not_of("0123456789", kFamily.size());
    if (token.starts_with(kFamily) && dot > kFamily.size() && dot < token.size() &&
        token[dot] == '.') {
      throw Error(code::kUnsupportedFormat,
                  "the continuation is of a format that this version of runsdk does not know");
    }
    throw Error(code::kInvalidContinuation,
                "this is not a continuation of runsdk: those start with " + std::string(kPrefix));
  }
  const auto sealed = FromBase64(token.substr(kPrefix.size()), Base64::kUrl);
  auto text = sealed ? keys.Open(kContext, *sealed, "the continuation") : std::nullopt;
  if (!text) throw Error(code::kInvalidContinuation, "the continuation is damaged or cut short");

  Millis expires_at = 0;
  const auto [end, problem] =
      std::from_chars(text->data(), text->data() + text->size(), expires_at);
  if (problem != std::errc())
    throw Error(code::kInvalidContinuation, "the continuation has no expiry");
  if (now >= expires_at) {
    throw Error(code::kContinuationExpired,
                "the continuation expired at " + FormatTime(ToTime(expires_at)));
  }
  size_t start = static_cast<size_t>(end - text->data()) + 1;
  for (size_t last = 0; (last = text->find(kNextJournal, start)) != std::string::npos;
       start = last + 1) {
    if (earlier != nullptr)
      earlier->push_back(
          std::make_shared<const Journal>(Journal::Parse(text->substr(start, last + 1 - start))));
  }
  text->erase(0, start);
  return Journal::Parse(std::move(*text));
}

}  // namespace runsdk::internal
