#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include "runsdk/value.h"

namespace runsdk::internal {

// Finds what a path of a policy, a budget, a grant or a summary names in a call's named arguments.
//
// A path that goes on after `body` names a field of an HTTP request's body. The body of a `fetch`
// is text, which is sent as it is, so here it is only read as JSON. A field counts as missing
// wherever a server could read the body differently: the body has a key twice, also in another
// case, or its headers do not say that it is JSON in UTF-8.
class ArgumentPaths {
 public:
  explicit ArgumentPaths(Value arguments) : arguments_(std::move(arguments)) {}

  // Returns `undefined` if the path leads nowhere.
  Value At(std::string_view path);

 private:
  Value arguments_;
  std::optional<Value> body_;
};

}  // namespace runsdk::internal
