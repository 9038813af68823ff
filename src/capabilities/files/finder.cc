#include "capabilities/files/finder.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "capabilities/files/refusals.h"

namespace runsdk::internal {
namespace {

class Finder {
 public:
  Finder(const Tree& tree, Call& call, const std::string& pattern)
      : tree_(tree), call_(call), pattern_(pattern), patterns_(ExpandPattern(pattern)) {}

  std::vector<std::string> Find() {
    States start;
    for (PathSteps& steps : patterns_) {
      if (std::ranges::count(steps, "..") > 0 || pattern_.starts_with('/')) throw Outside(pattern_);
      if (!steps.empty() && steps.back() == "**") steps.emplace_back("*");
      Enter(start, &steps, 0);
    }
    for (pending_.emplace_back("", start); !pending_.empty();) {
      const auto [folder, states] = std::move(pending_.back());
      pending_.pop_back();
      Visit(folder, states);
    }
    std::ranges::sort(found_);
    return std::move(found_);
  }

 private:
  static constexpr int64_t kMaxEntries = 200'000;

  // The steps that the next name may match.
  using States = std::set<std::pair<const PathSteps*, size_t>>;

  static void Enter(States& states, const PathSteps* steps, size_t at) {
    while (at < steps->size() && states.emplace(steps, at).second && (*steps)[at] == "**") ++at;
  }

  void Visit(const std::string& folder, const States& states) {
    auto names = Result<std::vector<std::string>>::Of([&] { return tree_.List(call_, folder); });
    try {
      names.value();
    } catch (const FileError&) {
      // It has gone, or is closed to this process.
      return;
    }
    if (call_.cancelled()) throw ScriptError(code::kCancelled, "the call was cancelled");
    entries_ += std::ssize(names.value());
    if (entries_ > kMaxEntries)
      throw FileError(code::kSizeLimit, pattern_,
                      "takes a search of more than 200000 names; start it in a folder");
    for (const std::string& name : names.value()) Try(folder, name, states);
  }

  void Try(const std::string& folder, const std::string& listed, const States& states) {
    const bool is_folder = listed.ends_with('/');
    const std::string name = listed.substr(0, listed.find('/'));
    const std::string path = JoinPath(folder, name);
    States next;
    bool matches = false;
    bool is_spelt = false;
    for (const auto& [steps, at] : states) {
      const std::string& step = (*steps)[at];
      if (fnmatch(step.c_str(), name.c_str(), FNM_PERIOD) != 0 && step != name) continue;
      matches |= at + 1 == steps->size();
      is_spelt |= step == name;
      if (is_folder) Enter(next, steps, step == "**" ? at : at + 1);
    }
    if (matches && !is_folder) found_.push_back(path);
    if (!next.empty() && (is_spelt || !tree_.IsLink(call_, path)))
      pending_.emplace_back(path, std::move(next));
  }

  const Tree& tree_;
  Call& call_;
  const std::string& pattern_;
  std::vector<PathSteps> patterns_;
  std::vector<std::pair<std::string, States>> pending_;
  std::vector<std::string> found_;
  int64_t entries_ = 0;
};

}  // namespace

std::vector<std::string> FindFiles(const Tree& tree, Call& call, const std::string& pattern) try {
  return Finder(tree, call, pattern).Find();
} catch (const ValueMismatch& mismatch) {
  throw ScriptError(code::kInvalidArguments, std::string("files.glob: ") + mismatch.what());
}

}  // namespace runsdk::internal
