#include "bridge/fields.h"

#include <utility>

namespace runsdk::bridge {
namespace {

std::string SnakeCase(std::string_view key) {
  std::string out;
  for (const char c : key) {
    const bool upper = c >= 'A' && c <= 'Z';
    if (upper) out += '_';
    out += upper ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return out;
}

}  // namespace

Fields::Fields(const Value& object, std::string what) : what_(std::move(what)) {
  if (object.kind() <= Value::Kind::kNull) return;
  if (object.kind() != Value::Kind::kObject) {
    throw Error(code::kInvalidOption,
                what_ + ": " + ValueMismatch::Expected("an object", object).what());
  }
  object.ForEachMember([&](std::string_view key, const Value& value) {
    if (!value.is_undefined()) given_[SnakeCase(key)] = {std::string(key), value};
  });
}

std::pair<std::string, Value> Fields::Take(std::string_view name) {
  const auto found = given_.find(name);
  if (found == given_.end()) return {};
  return std::move(given_.extract(found).mapped());
}

bool Fields::HasCallback(std::string_view name, const char* what) {
  const auto [spelt, value] = Take(name);
  if (value == "callback" || value.kind() <= Value::Kind::kNull) return value == "callback";
  throw Error(code::kInvalidOption, (what != nullptr ? what : spelt) + " must be a function");
}

void Fields::End() const {
  if (given_.empty()) return;
  throw Error(code::kInvalidOption, what_ + ": there is no option " + given_.begin()->second.first);
}

}  // namespace runsdk::bridge
