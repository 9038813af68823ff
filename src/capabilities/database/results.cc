#include "capabilities/database/results.h"

#include <sqlite3.h>

#include <set>
#include <span>
#include <vector>

#include "base/text/utf8.h"
#include "capabilities/database/protocol.h"
#include "runsdk/call.h"
#include "runsdk/convert.h"

namespace runsdk::internal::db {
namespace {

constexpr size_t kMaxSqlMessageBytes = 1000;
// SQLite allows no more.
constexpr size_t kMaxColumns = 32'767;
constexpr size_t kMaxShownNameBytes = 100;

class ResultsReader {
 public:
  ResultsReader(std::string_view body, int64_t max_bytes) : in_(body), max_bytes_(max_bytes) {}

  void ReadOne(Shape shape) {
    const bool is_summary = shape == Shape::kSummary || shape == Shape::kSummaries;
    if (is_summary) out_.BeginObject().Key("rows");
    if (shape != Shape::kFirstRow) out_.BeginArray();
    auto part = in_.Take<Part>();
    if (part == Part::kColumns) {
      ReadColumns();
      for (size_t rows = 0; (part = in_.Take<Part>()) == Part::kRow; ++rows) {
        if (shape == Shape::kFirstRow && rows > 0) throw BadMessage();
        ReadRow();
      }
    }
    if (part != Part::kEnd) throw BadMessage();
    if (shape != Shape::kFirstRow) out_.EndArray();
    ValueWriter unused;
    for (const char* key : {"changes", "lastInsertRowid"})
      ReadCell(is_summary ? out_.Key(key) : unused, key);
    if (is_summary) out_.EndObject();
  }

  Value ReadAll(Shape shape, size_t statements) {
    if (shape == Shape::kSummaries) out_.BeginArray();
    for (size_t i = 0; i < statements; ++i) ReadOne(shape);
    if (shape == Shape::kSummaries) out_.EndArray();
    if (!in_.rest().empty()) throw BadMessage();
    Value value = out_.Finish();
    CheckSize(std::ssize(value.text()));
    return value;
  }

 private:
  void CheckSize(int64_t bytes) const {
    if (bytes <= max_bytes_) return;
    throw ScriptError(code::kSqlLimit, "the result is larger than " + std::to_string(max_bytes_) +
                                           " bytes; select fewer rows or columns");
  }

  void ReadColumns() {
    columns_.clear();
    std::set<std::string_view> seen;
    for (auto count = in_.Take<uint32_t>(); count > 0; --count) {
      const std::string_view name = columns_.emplace_back(in_.TakeText());
      if (!IsUtf8(name) || columns_.size() > kMaxColumns) throw BadMessage();
      if (seen.insert(name).second) continue;
      throw ScriptError(code::kSqlError, "the result has two columns named \"" +
                                             Excerpt(name, kMaxShownNameBytes) +
                                             "\"; give one of them another name with AS");
    }
  }

  void ReadRow() {
    out_.BeginObject();
    for (const std::string_view name : columns_) {
      // Each row repeats the names, so a small message can stand for a huge value.
      CheckSize(least_bytes_ += std::ssize(name) + std::ssize("\"\":0"));
      ReadCell(out_.Key(name), name);
    }
    out_.EndObject();
  }

  void ReadCell(ValueWriter& out, std::string_view column) {
    switch (in_.Take<Cell>()) {
      case Cell::kNull:
        out.Null();
        return;
      case Cell::kInteger:
        out.Integer(in_.Take<int64_t>());
        return;
      case Cell::kReal:
        out.Number(in_.Take<double>());
        return;
      case Cell::kText:
        if (const std::string_view text = in_.TakeText(); IsUtf8(text)) {
          out.String(text);
          return;
        }
        throw ScriptError(code::kSqlError, "the column \"" + Excerpt(column, kMaxShownNameBytes) +
                                               "\" has text that is not UTF-8; CAST it AS BLOB");
      case Cell::kBlob:
        out.Binary(std::as_bytes(std::span(in_.TakeText())));
        return;
    }
    throw BadMessage();
  }

  MessageReader in_;
  int64_t max_bytes_;
  ValueWriter out_;
  std::vector<std::string_view> columns_;
  int64_t least_bytes_ = 0;
};

const char* NameOfSqliteCode(int sqlite_code) {
  switch (sqlite_code) {
    case SQLITE_CONSTRAINT_CHECK:
      return "SQLITE_CONSTRAINT_CHECK";
    case SQLITE_CONSTRAINT_DATATYPE:
      return "SQLITE_CONSTRAINT_DATATYPE";
    case SQLITE_CONSTRAINT_FOREIGNKEY:
      return "SQLITE_CONSTRAINT_FOREIGNKEY";
    case SQLITE_CONSTRAINT_NOTNULL:
      return "SQLITE_CONSTRAINT_NOTNULL";
    case SQLITE_CONSTRAINT_PRIMARYKEY:
      return "SQLITE_CONSTRAINT_PRIMARYKEY";
    case SQLITE_CONSTRAINT_TRIGGER:
      return "SQLITE_CONSTRAINT_TRIGGER";
    case SQLITE_CONSTRAINT_UNIQUE:
      return "SQLITE_CONSTRAINT_UNIQUE";
    case SQLITE_MISMATCH:
      return "SQLITE_MISMATCH";
    default:
      return (sqlite_code & 0xFF) == SQLITE_CONSTRAINT ? "SQLITE_CONSTRAINT" : "SQLITE_ERROR";
  }
}

}  // namespace

Value ReadResults(std::string_view body, Shape shape, size_t statements, int64_t max_bytes) {
  return ResultsReader(body, max_bytes).ReadAll(shape, statements);
}

void ThrowFailure(std::string_view body, Shape shape, int64_t memory_bytes) {
  MessageReader in(body);
  const auto sqlite_code = in.Take<int32_t>();
  const auto index = in.Take<int32_t>();
  const std::string place =
      shape == Shape::kSummaries && index >= 0 ? "statements[" + std::to_string(index) + "]: " : "";
  const std::string message = place + Excerpt(in.TakeText(), kMaxSqlMessageBytes);
  if (sqlite_code == SQLITE_NOMEM || sqlite_code == SQLITE_IOERR_NOMEM) {
    throw ScriptError(code::kSqlLimit, place + "the SQL needs more than " +
                                           std::to_string(memory_bytes) +
                                           " bytes of memory; work on fewer rows at once");
  }
  if (sqlite_code == SQLITE_TOOBIG) throw ScriptError(code::kSqlLimit, message);
  throw DetailedError(code::kSqlError, message,
                      Value::Object({{"sqliteCode", NameOfSqliteCode(sqlite_code)}}));
}

}  // namespace runsdk::internal::db
