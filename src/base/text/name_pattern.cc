#include "base/text/name_pattern.h"

namespace runsdk::internal {

bool MatchesPattern(std::string_view pattern, std::string_view text) {
  const size_t first = pattern.find('*');
  if (first == std::string_view::npos) return pattern == text;
  if (!text.starts_with(pattern.substr(0, first))) return false;
  text.remove_prefix(first);
  pattern.remove_prefix(first + 1);
  for (size_t star = 0; (star = pattern.find('*')) != std::string_view::npos;) {
    const size_t found = text.find(pattern.substr(0, star));
    if (found == std::string_view::npos) return false;
    text.remove_prefix(found + star);
    pattern.remove_prefix(star + 1);
  }
  return text.ends_with(pattern);
}

bool Covers(std::string_view pattern, std::string_view function) {
  return MatchesPattern(pattern, function) ||
         (function.starts_with(pattern) && function.substr(pattern.size()).starts_with('.'));
}

bool Selects(std::string_view pattern, std::string_view function) {
  if (pattern != "*" && !pattern.ends_with(".*")) return pattern == function;
  return function.starts_with(pattern.substr(0, pattern.size() - 1));
}

}  // namespace runsdk::internal
