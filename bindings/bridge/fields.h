#pragma once

#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "bridge/option_fields.h"
#include "runsdk/runsdk.h"

namespace runsdk::bridge {

// An object of options from a binding. Keys may be in camelCase or snake_case, so that each
// language passes on what its user typed, and an error repeats the user's spelling.
class Fields {
 public:
  // `undefined` and null stand for an empty object. `what` names the object in error messages.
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

  // For a Value, null is a value like any other.
  Fields& Read(std::string_view name, Value& target) {
    if (Value value = Get(name); !value.is_undefined()) target = std::move(value);
    return *this;
  }

  // Reads each field that the RUNSDK_STRUCT of T lists, unless the field was already taken.
  template <class T>
  Fields& ReadAll(T& target) {
    std::apply([&](auto... field) { (Read(field.name, target.*field.pointer), ...); },
               RunsdkFields(&target));
    return *this;
  }

  // Whether the option is "callback", which a binding sends in place of a function. Throws
  // INVALID_OPTION for any other value. `what` names the option in that error, if its key will not.
  bool HasCallback(std::string_view name, const char* what = nullptr);

  Value Get(std::string_view name) { return Take(name).second; }

  Value GetUnlessNull(std::string_view name) {
    const Value value = Get(name);
    return value.kind() == Value::Kind::kNull ? Value() : value;
  }

  // Throws INVALID_OPTION for an option that was not read.
  void End() const;

 private:
  // Removes an option, and returns its key as the user spelt it, with its value.
  std::pair<std::string, Value> Take(std::string_view name);

  std::string what_;
  std::map<std::string, std::pair<std::string, Value>, std::less<>> given_;
};

// Reads a struct whose fields are all listed.
template <class T>
T ReadOptions(const Value& object, std::string what = "options") {
  T options;
  Fields(object, std::move(what)).ReadAll(options).End();
  return options;
}

}  // namespace runsdk::bridge
