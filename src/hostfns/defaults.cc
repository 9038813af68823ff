#include "hostfns/defaults.h"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "base/model/decimals.h"
#include "runsdk/convert.h"

namespace runsdk::internal {
namespace {

using Members = std::map<std::string, Value>;

bool IsPartOf(const Value& part, const Value& whole, bool has_decimals) {
  if (part == whole || part.is_undefined()) return true;
  const Value::Kind kind = part.kind();
  if (has_decimals && kind == Value::Kind::kString && whole.kind() == Value::Kind::kNumber) {
    const Value number = WithDecimalsAsNumbers(Value::Object({{"n", part}}), {{"n"}})["n"];
    return number.kind() == Value::Kind::kNumber && number.As<double>() == whole.As<double>();
  }
  if (kind != whole.kind()) return false;
  if (kind == Value::Kind::kArray) {
    return std::ranges::equal(
        part.As<std::vector<Value>>(), whole.As<std::vector<Value>>(),
        [&](const Value& a, const Value& b) { return IsPartOf(a, b, has_decimals); });
  }
  if (kind != Value::Kind::kObject) return false;
  auto members = whole.As<Members>();
  return std::ranges::all_of(part.As<Members>(), [&](const auto& member) {
    return IsPartOf(member.second, members[member.first], has_decimals);
  });
}

}  // namespace

bool IsSameInFormat1(const HostFunction& function, const Value& before, const Value& checked) try {
  if (before.is_undefined() || function.parameters_schema["x-runsdk-fills-defaults"] != true)
    return false;
  auto arguments = checked.As<std::vector<Value>>();
  arguments.resize(before.As<std::vector<Value>>().size());
  const size_t decimal = function.parameters_schema.text().find(R"("format":"decimal")");
  return IsPartOf(before, Value(arguments), decimal != std::string_view::npos);
} catch (const ValueMismatch&) {
  return false;
}

bool DifferOnlyInDefaults(const Value& given, const Value& first, const Value& second) try {
  if (first == second) return true;
  const Value::Kind kind = first.kind();
  if (kind != second.kind()) return false;
  const bool filled_in = given.kind() <= Value::Kind::kNull;
  if (!filled_in && given.kind() != kind) return false;
  if (kind == Value::Kind::kArray) {
    const auto firsts = first.As<std::vector<Value>>();
    const auto seconds = second.As<std::vector<Value>>();
    auto givens = filled_in ? std::vector<Value>() : given.As<std::vector<Value>>();
    if (firsts.size() != seconds.size()) return false;
    givens.resize(firsts.size());
    for (size_t i = 0; i < firsts.size(); ++i) {
      if (!DifferOnlyInDefaults(givens[i], firsts[i], seconds[i])) return false;
    }
    return true;
  }
  if (kind != Value::Kind::kObject) return filled_in;
  const auto firsts = first.As<Members>();
  auto seconds = second.As<Members>();
  auto givens = filled_in ? Members() : given.As<Members>();
  return firsts.size() == seconds.size() && std::ranges::all_of(firsts, [&](const auto& member) {
           return DifferOnlyInDefaults(givens[member.first], member.second, seconds[member.first]);
         });
} catch (const ValueMismatch&) {
  return false;
}

}  // namespace runsdk::internal
