#pragma once

#include <map>
#include <string>
#include <string_view>

#include "runsdk/runsdk.h"

namespace runsdk::bridge {

// An object of options from a binding. Keys may be in camelCase or snake_case, so that each
// language passes on what its user typed, and hears of a mistake in the same spelling.
class Fields {
 public:
  // `undefined` and null stand for an empty object. `what` names it in messages.
  Fields(const Value& object, std::string what);

  // Leaves `target` alone if the option is absent, undefined or null.
  template <class T>
  Fields& Read(std::string_view name, T& target) {
    const auto [spelt, value] = Take(name);
    try {
      if (value.kind() > Value::Kind::kNull) target = value.As<T>();
    } catch (const ValueMismatch& mismatch) {
      throw Error(code::kInvalidOption, what_ + ": " + mismatch.At(spelt).what());
    }
    return *this;
  }

  // Here null is a value like any other.
  Fields& Read(std::string_view name, Value& target) {
    target = Take(name).second;
    return *this;
  }

  Value Get(std::string_view name) { return Take(name).second; }

  Value GetUnlessNull(std::string_view name) {
    const Value value = Get(name);
    return value.kind() == Value::Kind::kNull ? Value() : value;
  }

  // Throws INVALID_OPTION for an option that was not read.
  void End() const;

 private:
  // The key as it was spelt, and its value.
  std::pair<std::string, Value> Take(std::string_view name);

  std::string what_;
  std::map<std::string, std::pair<std::string, Value>, std::less<>> given_;
};

}  // namespace runsdk::bridge
