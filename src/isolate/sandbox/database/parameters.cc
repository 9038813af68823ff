#include "isolate/sandbox/database/parameters.h"

#include <algorithm>
#include <charconv>
#include <string>

#include "isolate/sandbox/database/sql_failure.h"

namespace runsdk::internal::db {

Parameters::Parameters(MessageReader& in) {
  const auto header = in.Take<StatementHeader>();
  has_names_ = header.has_names != 0;
  for (size_t i = 0; i < header.parameters; ++i) {
    if (has_names_) names_[in.TakeText()] = i;
    Given& value = values_.emplace_back(Given{.kind = in.Take<Cell>()});
    if (value.kind == Cell::kInteger) value.integer = in.Take<int64_t>();
    if (value.kind == Cell::kReal) value.real = in.Take<double>();
    if (value.kind == Cell::kText || value.kind == Cell::kBlob) value.bytes = in.TakeText();
  }
}

size_t Parameters::IndexFor(sqlite3_stmt* statement, int place) const {
  const char* written = sqlite3_bind_parameter_name(statement, place);
  const std::string_view name = written == nullptr ? "?" : written;
  if (has_names_) {
    if (written == nullptr)
      throw SqlFailure("the SQL has a ?, so pass its parameters as an array, not as an object");
    auto found = names_.find(name);
    if (found == names_.end()) found = names_.find(name.substr(1));
    if (found != names_.end()) return found->second;
    throw SqlFailure("the parameters have no value for " + std::string(name));
  }
  if (written == nullptr) return static_cast<size_t>(place - 1);
  // SQLite itself would number $2 and $1 in the order in which they first appear.
  size_t number = 0;
  if (std::from_chars(name.begin() + 1, name.end(), number).ptr == name.end() && number > 0)
    return number - 1;
  throw SqlFailure("the SQL has the parameter " + std::string(name) +
                   ", so pass its parameters as an object");
}

void Parameters::BindTo(sqlite3_stmt* statement) const {
  size_t needed = 0;
  for (int place = 1; place <= sqlite3_bind_parameter_count(statement); ++place) {
    const size_t index = IndexFor(statement, place);
    needed = std::max(needed, index + 1);
    if (index >= values_.size()) continue;
    const auto& [kind, integer, real, bytes] = values_[index];
    int code = SQLITE_OK;
    if (kind == Cell::kInteger) code = sqlite3_bind_int64(statement, place, integer);
    if (kind == Cell::kReal) code = sqlite3_bind_double(statement, place, real);
    if (kind == Cell::kText)
      code = sqlite3_bind_text64(statement, place, bytes.data(), bytes.size(), SQLITE_STATIC,
                                 SQLITE_UTF8);
    if (kind == Cell::kBlob)
      code = sqlite3_bind_blob64(statement, place, bytes.data(), bytes.size(), SQLITE_STATIC);
    if (code != SQLITE_OK) throw SqlFailure(sqlite3_errstr(code), code);
  }
  if (has_names_ || needed == values_.size()) return;
  throw SqlFailure("the SQL takes " + std::to_string(needed) +
                   (needed == 1 ? " parameter" : " parameters") + ", but the call gave " +
                   std::to_string(values_.size()));
}

}  // namespace runsdk::internal::db
