#include "capabilities/database/statements.h"

#include <cmath>

#include "base/text/encoding.h"
#include "capabilities/database/sql_words.h"
#include "runsdk/convert.h"
#include "runsdk/text.h"

namespace runsdk::internal::db {
namespace {

bool IsListOfParameters(const Value& value) {
  return value.kind() == Value::Kind::kArray || value.kind() == Value::Kind::kObject;
}

std::string ReadSql(const Value& value) try {
  auto sql = value.As<std::string>();
  if (sql.find('\0') != std::string::npos)
    throw ValueMismatch("it has a NUL character; pass such text as a parameter");
  if (SqlWords(sql).NextVerb().empty()) throw ValueMismatch("it has no statement");
  return sql;
} catch (const ValueMismatch& mismatch) {
  throw mismatch.At("sql");
}

Statement ReadEntryOfBatch(const Value& entry) {
  if (entry.kind() == Value::Kind::kArray) return ReadStatement(entry);
  if (entry.kind() != Value::Kind::kObject) return {.sql = ReadSql(entry)};
  entry.ForEachMember([](std::string_view key, const Value&) {
    if (key != "sql" && key != "params")
      throw ValueMismatch("a statement has only the keys sql and params").At(key);
  });
  const Value parameters = entry["params"];
  if (!parameters.is_undefined() && !IsListOfParameters(parameters))
    throw ValueMismatch::Expected("an array or an object", parameters).At("params");
  return {.sql = ReadSql(entry["sql"]), .parameters = parameters};
}

void PutNumber(MessageWriter& out, const Value& value) {
  static constexpr double kExactIntegers = 9'007'199'254'740'992.0;
  // SQLite would store NaN as NULL, so reading refuses what is not finite.
  const auto number = value.As<double>();
  if (std::trunc(number) == number && std::abs(number) <= kExactIntegers) {
    out.Put(Cell::kInteger).Put(static_cast<int64_t>(number));
  } else {
    out.Put(Cell::kReal).Put(number);
  }
}

void PutParameter(MessageWriter& out, const Value& value) {
  switch (value.kind()) {
    case Value::Kind::kNull:
      out.Put(Cell::kNull);
      return;
    case Value::Kind::kBoolean:
      out.Put(Cell::kInteger).Put(int64_t{value.As<bool>() ? 1 : 0});
      return;
    case Value::Kind::kNumber:
      return PutNumber(out, value);
    case Value::Kind::kBigInt:
      out.Put(Cell::kInteger).Put(value.As<int64_t>());
      return;
    case Value::Kind::kString:
      out.Put(Cell::kText).PutText(value.As<std::string>());
      return;
    case Value::Kind::kDate:
      out.Put(Cell::kText).PutText(FormatTime(value.As<Time>()));
      return;
    case Value::Kind::kBytes:
    case Value::Kind::kBlob:
      out.Put(Cell::kBlob).PutText(AsChars(value.As<Bytes>()));
      return;
    case Value::Kind::kUndefined:
      throw ValueMismatch("it is undefined; for SQL's NULL, pass null, as in `value ?? null`");
    default:
      throw ValueMismatch(
          "expected null, a number, a string, a boolean, a BigInt, a Date or bytes. Store an "
          "object or an array with JSON.stringify, and for a list write `IN (SELECT value FROM "
          "json_each(?))`");
  }
}

}  // namespace

Statement ReadStatement(const Value& args) {
  const auto all = args.As<std::vector<Value>>();
  Statement statement{.sql = ReadSql(all.empty() ? Value() : all[0])};
  if (all.size() == 2 && (all[1].is_undefined() || IsListOfParameters(all[1]))) {
    statement.parameters = all[1];
  } else if (all.size() > 1) {
    statement.parameters = std::vector(all.begin() + 1, all.end());
  }
  return statement;
}

std::vector<Statement> ReadBatch(const Value& args) {
  const auto all = args.As<std::vector<Value>>();
  if (all.size() != 1 || all[0].kind() != Value::Kind::kArray)
    throw ValueMismatch("expected one array of statements");
  std::vector<Statement> statements;
  all[0].ForEachElement([&](const Value& entry) {
    try {
      statements.push_back(ReadEntryOfBatch(entry));
    } catch (const ValueMismatch& mismatch) {
      throw mismatch.At(statements.size()).At("statements");
    }
  });
  return statements;
}

void PutStatement(MessageWriter& out, const Statement& statement) {
  const bool has_names = statement.parameters.kind() == Value::Kind::kObject;
  std::vector<std::pair<std::string, Value>> parameters;
  if (has_names) {
    statement.parameters.ForEachMember(
        [&](std::string_view name, const Value& value) { parameters.emplace_back(name, value); });
  } else if (!statement.parameters.is_undefined()) {
    statement.parameters.ForEachElement(
        [&](const Value& value) { parameters.emplace_back("", value); });
  }
  out.PutText(statement.sql)
      .Put(StatementHeader{.parameters = static_cast<uint32_t>(parameters.size()),
                           .has_names = has_names ? 1U : 0U});
  for (size_t i = 0; i < parameters.size(); ++i) {
    const auto& [name, value] = parameters[i];
    if (has_names) out.PutText(name);
    try {
      PutParameter(out, value);
    } catch (const ValueMismatch& mismatch) {
      throw(has_names ? mismatch.At(name) : mismatch.At(i)).At("params");
    }
  }
}

bool LooksLikeRead(const std::string& sql) {
  SqlWords words(sql);
  for (std::string verb; !(verb = words.NextVerb()).empty();) {
    if (!IsOneOf(verb, {"SELECT", "VALUES", "WITH", "PRAGMA"})) return false;
    for (std::string word; !IsOneOf(word = words.Next(), {"", ";"});) {
      if (verb == "WITH" && IsOneOf(word, {"INTO", "UPDATE", "DELETE"})) return false;
      if (verb == "PRAGMA" && word == "=") return false;
    }
  }
  return true;
}

bool OnlyCreates(const std::string& sql) {
  SqlWords words(sql);
  for (std::string verb; !(verb = words.NextVerb()).empty();) {
    if (verb != "CREATE") return false;
    while (!IsOneOf(words.Next(), {"", ";"})) {
    }
  }
  return true;
}

}  // namespace runsdk::internal::db
