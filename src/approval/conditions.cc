#include "approval/conditions.h"

#include <algorithm>
#include <array>

#include "base/model/secrets.h"
#include "runsdk/convert.h"

namespace runsdk::internal {
namespace {

uint64_t BitOf(const Scalar& scalar) { return uint64_t{1} << (std::hash<Scalar>()(scalar) % 64); }

}  // namespace

Prefilter SieveOf(const std::vector<Condition>& conditions) {
  for (const Condition& condition : conditions) {
    if (condition.negated || (condition.one_of.empty() && condition.type != kNumber)) continue;
    uint64_t choices = condition.one_of.empty() ? UINT64_MAX : 0;
    for (const Scalar& choice : condition.one_of) choices |= BitOf(choice);
    return {.path = condition.path,
            .type = condition.type,
            .low = condition.low,
            .high = condition.high,
            .choices = choices};
  }
  return {};
}

Scalar ScalarOf(const Value& value) {
  try {
    const Value::Kind kind = value.kind();
    if (kind == Value::Kind::kNumber) return value.As<double>();
    if (kind == Value::Kind::kString) return value.As<std::string>();
    if (kind == Value::Kind::kBoolean) return value.As<bool>();
    return {};
  } catch (const ValueMismatch&) {
    return {};
  }
}

std::string_view NameOfType(size_t type) {
  return std::array{"", "a number", "a string", "true or false"}.at(type);
}

const Lookup::Found& Lookup::Find(size_t path) {
  Found& found = found_[path];
  if (found.looked) return found;
  const Value value = arguments_.At(paths_[path]);
  found = {.looked = true, .missing = value.is_undefined(), .scalar = ScalarOf(value)};
  found.bit = BitOf(found.scalar);
  if (const auto* text = std::get_if<std::string>(&found.scalar)) {
    found.plain_path = IsPlainPath(*text);
    if (redacted_ && *text == kRedacted) {
      met_secret_ = true;
      found.scalar = {};
    }
  }
  return found;
}

Fit Lookup::Test(const Condition& condition) {
  const Found& found = Find(condition.path);
  if (found.scalar.index() != condition.type) return Fit::kUnsure;
  bool holds = condition.one_of.empty() ||
               std::ranges::find(condition.one_of, found.scalar) != condition.one_of.end();
  if (const auto* number = std::get_if<double>(&found.scalar))
    holds = holds && condition.low <= *number && *number <= condition.high;
  if (holds && !condition.globs.empty()) {
    if (!found.plain_path) return Fit::kUnsure;
    Fit best = Fit::kNo;
    for (const std::string& glob : condition.globs)
      best = std::max(best, FitOfGlob(glob, std::get<std::string>(found.scalar)));
    if (best == Fit::kUnsure) return best;
    holds = best == Fit::kYes;
  }
  return holds != condition.negated ? Fit::kYes : Fit::kNo;
}

Fit Lookup::Test(const std::vector<Condition>& conditions) {
  Fit fit = Fit::kYes;
  for (const Condition& condition : conditions) {
    fit = std::min(fit, Test(condition));
    if (fit == Fit::kNo) break;
  }
  return fit;
}

std::string Lookup::Misfit(size_t path, size_t type) {
  return paths_[path] +
         (Find(path).missing ? " is missing" : " is not " + std::string(NameOfType(type)));
}

std::string Lookup::Explain(const std::vector<Condition>& conditions, Fit fit) {
  for (const Condition& condition : conditions) {
    if (Test(condition) != fit) continue;
    const std::string& path = paths_[condition.path];
    if (fit == Fit::kNo) return path + " would have to be " + condition.text;
    if (At(condition.path).index() != condition.type) return Misfit(condition.path, condition.type);
    return path + (Find(condition.path).plain_path ? " has a slash where the pattern has *"
                                                   : R"( has a ".", ".." or "//" in its path)");
  }
  return "";
}

std::string TextOf(const std::vector<Condition>& conditions, const Paths& paths) {
  std::string text;
  for (const Condition& condition : conditions)
    text += (text.empty() ? "" : " and ") + paths[condition.path] + " is " + condition.text;
  return text;
}

}  // namespace runsdk::internal
