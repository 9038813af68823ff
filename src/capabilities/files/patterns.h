#pragma once

// Paths, and the patterns that match them. A path has no slash at either end.

#include <string>
#include <string_view>
#include <vector>

namespace runsdk::internal {

using PathSteps = std::vector<std::string>;

PathSteps SplitPath(std::string_view path);
std::string JoinPath(const std::string& folder, const std::string& rest);

// One for each choice in braces. Throws ValueMismatch if that is too many.
std::vector<PathSteps> ExpandPattern(const std::string& pattern);

// As the lines of a .gitignore, but in either case, since some file systems do not tell.
class HidePatterns {
 public:
  // Throws INVALID_OPTION.
  explicit HidePatterns(const std::vector<std::string>& patterns);

  // It, or a folder on its way.
  bool Hide(std::string_view path) const;

 private:
  struct Pattern {
    PathSteps steps;
    bool shows;
  };

  std::vector<Pattern> patterns_;
};

}  // namespace runsdk::internal
