#pragma once

// Reads the arguments of the `db` functions.

#include <string>
#include <vector>

#include "capabilities/database/protocol.h"
#include "runsdk/value.h"

namespace runsdk::internal::db {

// One text of SQL with its parameters. A text without parameters may hold several statements.
struct Statement {
  std::string sql{};
  // An array, an object or `undefined`.
  Value parameters{};
};

// The next three functions throw ValueMismatch.

// Reads (sql), (sql, parameters) or (sql, first, second, ...).
Statement ReadStatement(const Value& args);
// Reads the arguments of db.batch.
std::vector<Statement> ReadBatch(const Value& args);
// Appends the statement to a message of the kind kRun.
void PutStatement(MessageWriter& out, const Statement& statement);

// Whether the SQL should be judged as a read. This goes by its words, and may be wrong. A call that
// was judged as a read is refused any change.
bool LooksLikeRead(const std::string& sql);
// Whether the SQL only creates tables and the like, so that its success says nothing of the rows.
bool OnlyCreates(const std::string& sql);

}  // namespace runsdk::internal::db
