#include "capabilities/files/patterns.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/text/encoding.h"
#include "base/text/strings.h"
#include "base/text/utf8.h"
#include "runsdk/value.h"

namespace runsdk::internal {
namespace {

void ExpandInto(const std::string& pattern, std::vector<PathSteps>& all) {
  static constexpr size_t kMaxChoices = 64;
  const size_t close = pattern.find('}');
  const size_t open = close == std::string::npos ? close : pattern.rfind('{', close);
  if (open == std::string::npos) {
    if (all.size() == kMaxChoices) throw ValueMismatch("a pattern may stand for at most 64");
    return all.push_back(SplitPath(pattern));
  }
  const std::string choices = pattern.substr(open + 1, close - open - 1);
  for (const std::string_view choice : Split(choices, ','))
    ExpandInto(pattern.substr(0, open).append(choice) + pattern.substr(close + 1), all);
}

// For each count of first steps of the path, whether the pattern matches those.
std::vector<bool> MatchingStarts(const PathSteps& pattern, const PathSteps& path) {
  std::vector<bool> matches(path.size() + 1);
  matches[0] = true;
  for (const std::string& step : pattern) {
    std::vector<bool> next(matches.size());
    for (size_t count = 0; count < next.size(); ++count) {
      next[count] = step == "**"
                        ? matches[count] || (count > 0 && next[count - 1])
                        : count > 0 && matches[count - 1] &&
                              fnmatch(step.c_str(), path[count - 1].c_str(), FNM_CASEFOLD) == 0;
    }
    matches = std::move(next);
  }
  return matches;
}

}  // namespace

PathSteps SplitPath(std::string_view path) {
  PathSteps steps;
  for (const std::string_view step : Split(path, '/')) {
    if (!step.empty() && step != ".") steps.emplace_back(step);
  }
  return steps;
}

std::string JoinPath(const std::string& folder, const std::string& rest) {
  return folder.empty() || rest.empty() ? folder + rest : folder + "/" + rest;
}

std::vector<PathSteps> ExpandPattern(const std::string& pattern) {
  if (pattern.size() > 1024 || pattern.find('\0') != std::string::npos)
    throw ValueMismatch("a pattern may have at most 1024 bytes, and no NUL");
  std::vector<PathSteps> all;
  ExpandInto(pattern, all);
  return all;
}

HidePatterns::HidePatterns(const std::vector<std::string>& patterns) {
  for (const std::string& given : patterns) {
    std::string text(TrimToken(given));
    const bool shows = text.starts_with('!');
    text.erase(0, shows ? 1 : 0);
    if (text.ends_with('/')) text.pop_back();
    try {
      if (text.empty() || text.find('\\') != std::string::npos ||
          std::ranges::count(SplitPath(text), "..") > 0)
        throw ValueMismatch("it is empty, or has a backslash or `..`");
      for (PathSteps& steps :
           ExpandPattern(text.find('/') == std::string::npos ? "**/" + text : text)) {
        // What is in a folder, and not the folder.
        if (!steps.empty() && steps.back() == "**") steps.emplace_back("*");
        patterns_.push_back({.steps = std::move(steps), .shows = shows});
      }
    } catch (const ValueMismatch& mismatch) {
      throw Error(code::kInvalidOption,
                  "the pattern \"" + Excerpt(given, 200) + "\": " + mismatch.what());
    }
  }
}

bool HidePatterns::Hide(std::string_view path) const {
  const PathSteps steps = SplitPath(path);
  std::vector<bool> hidden(steps.size() + 1);
  for (const Pattern& pattern : patterns_) {
    const std::vector<bool> matches = MatchingStarts(pattern.steps, steps);
    for (size_t count = 1; count < hidden.size(); ++count) {
      if (matches[count]) hidden[count] = !pattern.shows;
    }
  }
  return std::count(hidden.begin(), hidden.end(), true) > 0;
}

}  // namespace runsdk::internal
