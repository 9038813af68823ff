#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "base/model/arguments.h"
#include "base/model/labels.h"
#include "base/text/strings.h"
#include "base/text/utf8.h"
#include "hostfns/names.h"
#include "hostfns/secret_marks.h"
#include "runsdk/function.h"

namespace runsdk {
namespace {

// A server that keeps renaming its tools must not fill the memory.
constexpr size_t kMaxRemoved = 10'000;

// A policy finds an argument by its name or its position, so each must have one meaning.
void CheckParameters(const std::string& function, const std::vector<std::string>& names) {
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (!name.empty() && internal::IsUtf8(name) && !internal::PositionOf(name) &&
        name.find('.') == std::string::npos && seen.insert(name).second) {
      continue;
    }
    throw Error(code::kInvalidOption,
                "the parameters of " + function +
                    " need names that differ, are not numbers and have no dot, unlike \"" +
                    internal::Excerpt(name, 100) + "\"");
  }
}

}  // namespace

// Two names may share their first steps, if those are spelt alike and each name goes on after them.
// The names that share the most with this one are its neighbours, so they are enough to look at.
void FunctionSet::CheckFree(const std::string& name, const HostFunction& function) const {
  const std::string typed = internal::ScriptName(name, function);
  const auto check = [&](const std::string& other) {
    const auto ours = internal::Split(name, '.');
    const auto theirs = internal::Split(other, '.');
    const auto [a, b] = std::ranges::mismatch(ours, theirs);
    const bool nested = a == ours.end() || b == theirs.end();
    if (!nested && internal::ScriptName(*a) != internal::ScriptName(*b)) return;
    const bool are_siblings = !nested && a + 1 == ours.end() && b + 1 == theirs.end();
    if (are_siblings && typed != internal::ScriptName(other, *functions_.at(other))) return;
    if (name == other) throw Error(code::kInvalidOption, "there is already a function " + name);
    throw Error(code::kInvalidOption,
                "the functions " + name + " and " + other + " cannot both exist: " +
                    (nested ? "one name would be a function and a namespace"
                            : "a script writes both as " + internal::ScriptName(*a)));
  };
  if (functions_.contains(name)) check(name);
  const auto after = spellings_.lower_bound(typed + ".");
  if (after != spellings_.end()) check(after->second);
  if (after != spellings_.begin()) check(std::prev(after)->second);
}

void FunctionSet::Insert(const std::string& name, std::shared_ptr<const HostFunction> function) {
  spellings_.emplace(internal::ScriptName(name, *function) + ".", name);
  functions_.emplace(name, std::move(function));
}

bool FunctionSet::Occupies(std::string_view global) const {
  const std::string prefix = std::string(global) + ".";
  const auto found = spellings_.lower_bound(prefix);
  return found != spellings_.end() && found->first.starts_with(prefix);
}

FunctionSet& FunctionSet::Add(const std::string& name, HostFunction function) {
  internal::CheckFunctionName(name);
  if (!function.run)
    throw Error(code::kInvalidOption, "the function " + name + " has nothing to run");
  if (!internal::IsUtf8(function.options.description)) {
    throw Error(code::kInvalidOption, "the description of " + name + " is not UTF-8");
  }
  if (function.options.batch_size < 1)
    throw Error(code::kInvalidOption, "the batch_size of " + name + " must be at least 1");
  if (function.options.timeout_ms < 1)
    throw Error(code::kInvalidOption, "the timeout_ms of " + name + " must be at least 1");
  CheckParameters(name, function.options.parameters);
  std::ranges::for_each(function.options.labels, internal::CheckLabel);
  internal::CompleteSecrets(name, function);
  CheckFree(name, function);
  Insert(name, std::make_shared<const HostFunction>(std::move(function)));
  return *this;
}

FunctionSet& FunctionSet::Add(const FunctionSet& more) {
  if (functions_.empty() && reserved_.empty()) return *this = more;
  for (const auto& [name, function] : more.functions_) CheckFree(name, *function);
  for (const auto& [name, function] : more.functions_) Insert(name, function);
  reserved_.insert(more.reserved_.begin(), more.reserved_.end());
  return *this;
}

FunctionSet& FunctionSet::Reserve(const std::string& space) {
  reserved_.try_emplace(space);
  return *this;
}

FunctionSet& FunctionSet::Remove(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    const auto removed = functions_.extract(name);
    if (!removed) continue;
    spellings_.erase(internal::ScriptName(name, *removed.mapped()) + ".");
    const auto space = reserved_.find(name.substr(0, name.find('.')));
    if (space != reserved_.end() && space->second.size() < kMaxRemoved) space->second.insert(name);
  }
  return *this;
}

FunctionSet& FunctionSet::KeepOnly(const std::vector<std::string>& patterns) {
  std::erase_if(functions_, [&](const auto& named) {
    return !internal::Matches(patterns, named.first) && named.second->concludes.empty();
  });
  std::erase_if(spellings_, [&](const auto& spelt) { return !functions_.contains(spelt.second); });
  return *this;
}

}  // namespace runsdk
