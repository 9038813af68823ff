#include <utility>

#include "base/utf8.h"
#include "hostfns/names.h"
#include "runsdk/function.h"

namespace runsdk {
namespace {

void CheckFree(const FunctionSet::Map& functions, const std::string& name) {
  const auto refuse = [&](const std::string& other) {
    throw Error(code::kInvalidOption,
                name == other
                    ? "there is already a function " + name
                    : "the functions " + name + " and " + other +
                          " cannot both exist: one name would be a function and a namespace");
  };
  for (size_t end = 0; end != std::string::npos;) {
    end = name.find('.', end + 1);
    if (functions.contains(name.substr(0, end))) refuse(name.substr(0, end));
  }
  const auto inner = functions.lower_bound(name + ".");
  if (inner != functions.end() && inner->first.starts_with(name + ".")) refuse(inner->first);
}

}  // namespace

FunctionSet& FunctionSet::Add(const std::string& name, HostFunction function) {
  internal::CheckFunctionName(name);
  if (!function.run)
    throw Error(code::kInvalidOption, "the function " + name + " has nothing to run");
  if (!internal::IsUtf8(function.options.description)) {
    throw Error(code::kInvalidOption, "the description of " + name + " is not UTF-8");
  }
  CheckFree(functions_, name);
  functions_.emplace(name, std::make_shared<const HostFunction>(std::move(function)));
  return *this;
}

FunctionSet& FunctionSet::Add(const FunctionSet& more) {
  for (const auto& [name, function] : more.functions_) CheckFree(functions_, name);
  functions_.insert(more.functions_.begin(), more.functions_.end());
  return *this;
}

FunctionSet& FunctionSet::KeepOnly(const std::vector<std::string>& patterns) {
  std::erase_if(functions_,
                [&](const auto& named) { return !internal::Matches(patterns, named.first); });
  return *this;
}

}  // namespace runsdk
