#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "capabilities/database/protocol.h"

namespace runsdk::internal::db {

// The values that a script gave for one statement. They point into the host's message.
class Parameters {
 public:
  // Takes a StatementHeader, and the parameters that follow it.
  explicit Parameters(MessageReader& in);

  bool empty() const { return values_.empty(); }

  // SQLite takes a placeholder without a value for NULL. This throws SqlFailure for one instead,
  // and for a value in an array that no placeholder takes.
  void BindTo(sqlite3_stmt* statement) const;

 private:
  struct Given {
    Cell kind = Cell::kNull;
    int64_t integer = 0;
    double real = 0;
    std::string_view bytes{};
  };

  // The index in `values_` for the placeholder at `place`, which counts from 1.
  size_t IndexFor(sqlite3_stmt* statement, int place) const;

  bool has_names_ = false;
  std::vector<Given> values_;
  std::map<std::string_view, size_t> names_;
};

}  // namespace runsdk::internal::db
