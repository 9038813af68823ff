#pragma once

// Generates SQL statements and parameters from the structs in rows.h, and reads rows into them.

#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

#include "runsdk/convert.h"
#include "runsdk/reflect.h"
#include "store/sql/database.h"

namespace runsdk::internal::sql {

template <class Stored, class Visit>
void ForEachColumn(const Visit& visit) {
  std::apply([&](auto... field) { (visit(std::string_view(field.name), field.pointer), ...); },
             RunsdkFields(static_cast<const Stored*>(nullptr)));
}

template <class Field>
Parameter ParameterOf(const Field& field) {
  if constexpr (detail::kIsOptional<Field>) {
    return field ? ParameterOf(*field) : Parameter();
  } else if constexpr (std::is_enum_v<Field>) {
    return std::string(NameOf(field));
  } else if constexpr (std::is_integral_v<Field>) {
    return static_cast<int64_t>(field);
  } else {
    return field;
  }
}

template <class Field>
void ReadColumn(const Row& row, int column, Field& field) {
  if constexpr (detail::kIsOptional<Field>) {
    field = row.Integer(column);
  } else if constexpr (std::is_enum_v<Field>) {
    field = Value(row.Bytes(column)).As<Field>();
  } else if constexpr (std::is_integral_v<Field>) {
    field = static_cast<Field>(row.Integer(column).value_or(0));
  } else {
    field = row.Bytes(column);
  }
}

// Returns a comma-separated list of `spell(name)` for each column from index `first` on.
template <class Stored>
std::string ListColumns(std::string (*spell)(const std::string&), size_t first = 0) {
  std::string list;
  size_t place = 0;
  ForEachColumn<Stored>([&](std::string_view name, auto) {
    if (place++ >= first) list += (list.empty() ? "" : ", ") + spell(std::string(name));
  });
  return list;
}

inline std::string AsItIs(const std::string& name) { return name; }

// The SQL that follows "SELECT columns FROM table", and its parameters.
struct Query {
  // Adds a condition, if there is a value to compare with.
  template <class Field>
  Query& AndEqual(const char* column, const std::optional<Field>& wanted) {
    return wanted ? Add(std::string(" AND ") + column + " = ?", {ParameterOf(*wanted)}) : *this;
  }
  Query& Add(const std::string& more, const Parameters& values = {}) {
    text += more;
    parameters.insert(parameters.end(), values.begin(), values.end());
    return *this;
  }
  Query& Limit(std::optional<int64_t> rows) {
    return Add(" LIMIT ?", {rows.value_or(std::numeric_limits<int64_t>::max())});
  }
  // Selects the page of rows of `table` that follow the row with the id `after`, by their places.
  Query& Page(const char* table, const std::string& after, std::optional<int64_t> rows,
              bool backwards = false) {
    Add(backwards ? " AND place <" : " AND place >");
    Add(std::string(" coalesce((SELECT place FROM ") + table + " WHERE id = ?), ?)",
        {after, backwards ? std::numeric_limits<int64_t>::max() : 0});
    return Add(backwards ? " ORDER BY place DESC" : " ORDER BY place").Limit(rows);
  }
  auto operator<=>(const Query&) const = default;

  std::string text = "WHERE 1 = 1";
  Parameters parameters{};
};

inline Query ById(const std::string& id) { return {.text = "WHERE id = ?", .parameters = {id}}; }

// Calls `take` with each row that the query selects, by the next Flush or Commit.
template <class Stored>
void AskEach(Database& database, const Query& query, std::function<void(Stored)> take) {
  static const std::string kStart =
      "SELECT " + ListColumns<Stored>(AsItIs) + " FROM " + Stored::kTable + " ";
  database.Ask(kStart + query.text, query.parameters, [take = std::move(take)](const Row& row) {
    Stored stored;
    int column = 0;
    ForEachColumn<Stored>([&](auto, auto field) { ReadColumn(row, column++, stored.*field); });
    take(std::move(stored));
  });
}

template <class Stored>
void Ask(Database& database, const Query& query, std::vector<Stored>& rows) {
  AskEach<Stored>(database, query, [&rows](Stored row) { rows.push_back(std::move(row)); });
}

template <class Stored>
void Ask(Database& database, const Query& query, std::optional<Stored>& found) {
  AskEach<Stored>(database, query, [&found](Stored row) { found = std::move(row); });
}

// Inserts rows. If the struct has kKey, a row that exists with the same key keeps its place and its
// first kFixed columns, and gets the other columns of the new row.
template <class Stored>
void PutAll(Database& database, const std::vector<const Stored*>& rows) {
  static const std::string kInto =
      std::string("INSERT INTO ") + Stored::kTable + " (" + ListColumns<Stored>(AsItIs) + ")";
  static const std::string kRest = []() -> std::string {
    if constexpr (requires { Stored::kKey; }) {
      const std::string updates = ListColumns<Stored>(
          [](const std::string& name) { return name + " = excluded." + name; }, Stored::kFixed);
      return std::string("ON CONFLICT (") + Stored::kKey +
             (updates.empty() ? ") DO NOTHING" : ") DO UPDATE SET ") + updates;
    }
    return "";
  }();
  std::vector<Parameters> all;
  all.reserve(rows.size());
  for (const Stored* row : rows) {
    Parameters& cells = all.emplace_back();
    ForEachColumn<Stored>([&](std::string_view name, auto field) {
      if constexpr (std::is_convertible_v<decltype(row->*field), std::string_view>) {
        if (name.starts_with("sealed") || name == "total")
          return cells.push_back(Blob{row->*field});
      }
      cells.push_back(ParameterOf(row->*field));
    });
  }
  database.Insert(kInto, all, kRest);
}

}  // namespace runsdk::internal::sql
