#include "approval/glob.h"

#include <bitset>

namespace runsdk::internal {
namespace {

// Keeps the set of places in the pattern that the text so far can have reached.
bool MatchesByStep(std::string_view pattern, std::string_view text) {
  std::bitset<kMaxPatternBytes + 1> reached(1);
  const auto pass_stars = [&] {
    for (size_t at = 0; at < pattern.size(); ++at) {
      if (reached[at] && pattern[at] == '*') reached.set(at + 1);
    }
  };
  pass_stars();
  for (const char c : text) {
    decltype(reached) next;
    for (size_t at = 0; at < pattern.size(); ++at) {
      if (!reached[at]) continue;
      if (pattern[at] != '*') {
        if (pattern[at] == c) next.set(at + 1);
      } else if (c != '/' || pattern.substr(at, 2) == "**") {
        next.set(at);
      }
    }
    if (next.none()) return false;
    reached = next;
    pass_stars();
  }
  return reached[pattern.size()];
}

}  // namespace

Fit FitOfGlob(std::string_view pattern, std::string_view text) {
  if (!MatchesPattern(pattern, text)) return Fit::kNo;
  const bool sure = text.find('/') == std::string_view::npos || MatchesByStep(pattern, text);
  return sure ? Fit::kYes : Fit::kUnsure;
}

bool IsPlainPath(std::string_view text) {
  for (size_t start = 0;;) {
    const size_t slash = text.find('/', start);
    const std::string_view step = text.substr(start, slash - start);
    if (step == "." || step == "..") return false;
    if (slash == std::string_view::npos) return true;
    if (step.empty() && start > 0 && (start < 2 || text[start - 2] != ':')) return false;
    start = slash + 1;
  }
}

}  // namespace runsdk::internal
