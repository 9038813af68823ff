#include "runsdk/signature.h"

namespace runsdk::detail {

void SplitArguments(const Value& list, std::span<Value> places) {
  size_t count = 0;
  list.ForEachElement([&](const Value& argument) {
    if (count < places.size()) {
      places[count] = argument;
    } else if (!argument.is_undefined()) {
      throw ValueMismatch("too many arguments: it takes " + std::to_string(places.size()));
    }
    ++count;
  });
}

std::string ParameterName(std::span<const std::string> names, size_t index) {
  return index < names.size() ? names[index] : "arg" + std::to_string(index + 1);
}

Value ParametersSchema(const std::vector<Value>& schemas, size_t required) {
  return Value::Object(
      {{"type", "array"}, {"prefixItems", schemas}, {"minItems", required}, {"items", false}});
}

}  // namespace runsdk::detail
