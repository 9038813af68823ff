#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "runsdk/convert.h"
#include "runsdk/value.h"

namespace runsdk {
namespace internal {

// An immutable list of the names of a run's functions. Copies share the names and their JSON text,
// so that runs with thousands of functions neither copy nor encode them one by one.
class FunctionNames {
 public:
  FunctionNames() : FunctionNames(std::vector<std::string>()) {}
  FunctionNames(std::initializer_list<std::string> names) : FunctionNames(std::vector(names)) {}
  FunctionNames(std::vector<std::string> names)
      : text_(names), names_(std::make_shared<const std::vector<std::string>>(std::move(names))) {}

  size_t size() const { return names_->size(); }
  const std::string& operator[](size_t place) const { return (*names_)[place]; }
  auto begin() const { return names_->begin(); }
  auto end() const { return names_->end(); }
  const Value& ToValue() const { return text_; }

 private:
  Value text_;
  std::shared_ptr<const std::vector<std::string>> names_;
};

}  // namespace internal

template <>
struct Converter<internal::FunctionNames> {
  static internal::FunctionNames Read(const Value& value) {
    return value.As<std::vector<std::string>>();
  }
  static void Write(ValueWriter& out, const internal::FunctionNames& names) {
    out.Append(names.ToValue());
  }
};

}  // namespace runsdk
