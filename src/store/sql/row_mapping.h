#pragma once

// Generates SQL statements and parameters from the structs in rows.h, and reads rows into them.

#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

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
    return NameOf(field);
  } else if constexpr (std::is_integral_v<Field>) {
    return static_cast<int64_t>(field);
  } else {
    return std::string_view(field);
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

// `rest` is the SQL that follows the table's name.
template <class Stored>
std::vector<Stored> SelectAll(Database& database, const std::string& rest,
                              const Parameters& parameters) {
  static const std::string kStart =
      "SELECT " + ListColumns<Stored>(AsItIs) + " FROM " + Stored::kTable + " ";
  std::vector<Stored> all;
  database.Select(kStart + rest, parameters, [&](const Row& row) {
    Stored& stored = all.emplace_back();
    int column = 0;
    ForEachColumn<Stored>([&](auto, auto field) { ReadColumn(row, column++, stored.*field); });
  });
  return all;
}

template <class Stored>
std::optional<Stored> SelectOne(Database& database, const std::string& rest,
                                const Parameters& parameters) {
  std::vector<Stored> all = SelectAll<Stored>(database, rest, parameters);
  return all.empty() ? std::nullopt : std::optional(std::move(all.front()));
}

// Inserts a row. If the struct has kFixed, an existing row with the same id is updated instead, and
// keeps its `place`.
template <class Stored>
void Put(Database& database, const Stored& stored) {
  static const std::string kStatement = [] {
    std::string text = std::string("INSERT INTO ") + Stored::kTable + " (" +
                       ListColumns<Stored>(AsItIs) + ") VALUES (" +
                       ListColumns<Stored>([](const std::string&) { return std::string("?"); }) +
                       ")";
    if constexpr (requires { Stored::kFixed; }) {
      text +=
          " ON CONFLICT (id) DO UPDATE SET " +
          ListColumns<Stored>([](const std::string& name) { return name + " = excluded." + name; },
                              Stored::kFixed);
    }
    return text;
  }();
  Parameters parameters;
  ForEachColumn<Stored>([&](std::string_view name, auto field) {
    Parameter& parameter = parameters.emplace_back(ParameterOf(stored.*field));
    if (name.starts_with("sealed")) parameter = Blob{std::get<std::string_view>(parameter)};
  });
  database.Run(kStatement, parameters);
}

}  // namespace runsdk::internal::sql
