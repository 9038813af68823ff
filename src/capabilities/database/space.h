#pragma once

#include <string>

#include "runsdk/convert.h"
#include "runsdk/database.h"

namespace runsdk::internal::db {

// Returns the space of items (see items.h) that holds the database of the runs of `principal`.
inline std::string DatabaseSpaceOf(const DatabaseOptions& options, const std::string& principal) {
  const Value names =
      options.shared ? Value::Array({options.name}) : Value::Array({options.name, principal});
  return "db " + std::string(names.text());
}

}  // namespace runsdk::internal::db
