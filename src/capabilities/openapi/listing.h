#pragma once

// The operations of a description, their names, and which of them scripts get.

#include <string>
#include <vector>

#include "capabilities/openapi/spec.h"
#include "runsdk/openapi.h"

namespace runsdk::internal::openapi {

struct Listed {
  std::string method{};
  std::string path{};
  // The path item, and the operation in it.
  Value item{};
  Value definition{};
  // The last step of its function's name. It does not depend on `include` or `exclude`.
  std::string name{};
  bool is_wanted = true;

  // As in "GET /pets/{id}".
  std::string Title() const;
};

// Adds a line to `problems` for each path that cannot be read. Throws INVALID_OPTION for a pattern
// of `include` or `exclude` that matches nothing.
std::vector<Listed> ListOperations(Spec& spec, const OpenApiOptions& options,
                                   std::vector<std::string>& problems);

}  // namespace runsdk::internal::openapi
