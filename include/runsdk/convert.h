#pragma once

// Converts C++ types to and from Value, so that they can be the parameters and results of host
// functions. This header covers the standard types. For a struct or an enum, use RUNSDK_STRUCT or
// RUNSDK_ENUM from reflect.h. For any other type, specialize Converter:
//
//   template <>
//   struct runsdk::Converter<OrderId> {
//     // Throws ValueMismatch if the value does not fit.
//     static OrderId Read(const Value& value) { return {value.As<std::string>()}; }
//     static void Write(ValueWriter& out, const OrderId& id) { out.String(id.text); }
//     // A JSON Schema. The TypeScript declarations that a model reads are made from it.
//     static Value Schema() { return Converter<std::string>::Schema(); }
//   };
//
// The type of a host function's parameter needs all three members. The type of its result needs
// only Write and Schema.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "runsdk/export.h"
#include "runsdk/value.h"

namespace runsdk {

namespace detail {

RUNSDK_EXPORT int64_t ReadInteger(const Value& value, int64_t min, int64_t max);
RUNSDK_EXPORT uint64_t ReadUnsigned(const Value& value, uint64_t max);
RUNSDK_EXPORT double ReadNumber(const Value& value, double max);
// Returns the schema {"type": type}, with the member `keyword: argument` if `keyword` is given.
RUNSDK_EXPORT Value TypeSchema(std::string_view type, std::string_view keyword = "",
                               const Value& argument = {});

template <class T>
inline constexpr bool kIsOptional = false;
template <class T>
inline constexpr bool kIsOptional<std::optional<T>> = true;

template <class T, class Step>
T ReadAt(const Value& value, const Step& step) {
  try {
    return Converter<T>::Read(value);
  } catch (const ValueMismatch& mismatch) {
    throw mismatch.At(step);
  }
}

template <class T>
concept StringMap =
    std::same_as<typename T::key_type, std::string> && requires { typename T::mapped_type; };

template <class... T>
struct TypeList {};

// Adds to `seen` the types of the second list and all the types nested in them, each once. The
// converter of a container or a struct lists the types that it holds as `NestedTypes`.
template <class... Seen>
constexpr auto AddNestedTypes(TypeList<Seen...> seen, TypeList<>) {
  return seen;
}
template <class... Seen, class Next, class... Rest>
constexpr auto AddNestedTypes([[maybe_unused]] TypeList<Seen...> seen, TypeList<Next, Rest...>) {
  if constexpr (std::is_void_v<Next> || (std::is_same_v<Next, Seen> || ...)) {
    return AddNestedTypes(seen, TypeList<Rest...>());
  } else if constexpr (requires { typename Converter<Next>::NestedTypes; }) {
    return AddNestedTypes(
        AddNestedTypes(TypeList<Seen..., Next>(), typename Converter<Next>::NestedTypes()),
        TypeList<Rest...>());
  } else {
    return AddNestedTypes(TypeList<Seen..., Next>(), TypeList<Rest...>());
  }
}

template <class T>
concept HasConverter = requires { sizeof(Converter<T>); };

template <class T>
concept HasSchema = requires { Converter<T>::Schema(); };

template <class Type>
void ReportMissingConverter() {
  // A plain constant keeps the compiler from adding an explanation of the concept to the message.
  constexpr bool kHasConverter = HasConverter<Type>;
  if constexpr (std::is_enum_v<Type>) {
    static_assert(kHasConverter,
                  "runsdk cannot convert this enum. Write RUNSDK_ENUM(Type, names...) after it, "
                  "in its namespace.");
  } else {
    static_assert(kHasConverter,
                  "runsdk cannot convert this type. For a struct, write RUNSDK_STRUCT(Type, "
                  "fields...) after it, in its namespace. Otherwise specialize runsdk::Converter.");
  }
}

template <class List>
struct ConverterCheck;

template <class... T>
struct ConverterCheck<TypeList<T...>> {
  static constexpr bool kAllExist = (HasConverter<T> && ...);
  static constexpr bool kAllHaveSchemas = (HasSchema<T> && ...);
  // Fails to compile, with one message for each type that has no converter.
  static void ReportMissing() { (ReportMissingConverter<T>(), ...); }
};

// Checks the converters of these types and of the types nested in them. Code that converts is
// skipped unless kAllExist, because a missing converter would cause pages of errors there.
template <class... T>
using ConvertersOf = ConverterCheck<decltype(AddNestedTypes(TypeList<>(), TypeList<T...>()))>;

}  // namespace detail

// A Value holds anything that a script can send, unchanged.
template <>
struct RUNSDK_EXPORT Converter<Value> {
  static Value Read(const Value& value) { return value; }
  static void Write(ValueWriter& out, const Value& value) { out.Append(value); }
  static Value Schema() { return Value::Object(); }
};

template <>
struct Converter<std::nullptr_t> {
  static void Write(ValueWriter& out, std::nullptr_t) { out.Null(); }
  static Value Schema() { return detail::TypeSchema("null"); }
};

template <>
struct RUNSDK_EXPORT Converter<bool> {
  static bool Read(const Value& value);
  static void Write(ValueWriter& out, bool value) { out.Boolean(value); }
  static Value Schema() { return detail::TypeSchema("boolean"); }
};

// An integer is read from a whole number or a BigInt within the range of T. An integer past 2^53 is
// written as a BigInt.
template <std::integral T>
struct Converter<T> {
  static T Read(const Value& value) {
    using Range = std::numeric_limits<T>;
    if constexpr (std::is_signed_v<T>) {
      return static_cast<T>(detail::ReadInteger(value, Range::min(), Range::max()));
    } else {
      return static_cast<T>(detail::ReadUnsigned(value, Range::max()));
    }
  }
  static void Write(ValueWriter& out, T value) {
    if constexpr (std::is_signed_v<T>) {
      out.Integer(value);
    } else {
      out.Unsigned(value);
    }
  }
  static Value Schema() { return detail::TypeSchema("integer"); }
};

// Only finite numbers are read. NaN is refused because it would pass a rule such as "ask if
// amount > limit" without asking.
template <class T>
  requires(std::same_as<T, double> || std::same_as<T, float>)
struct Converter<T> {
  static T Read(const Value& value) {
    return static_cast<T>(detail::ReadNumber(value, std::numeric_limits<T>::max()));
  }
  static void Write(ValueWriter& out, T value) { out.Number(value); }
  static Value Schema() { return detail::TypeSchema("number"); }
};

// std::string_view and const char* can be written but not read. Use std::string for a parameter.
template <>
struct Converter<std::string_view> {
  static void Write(ValueWriter& out, std::string_view value) { out.String(value); }
  static Value Schema() { return detail::TypeSchema("string"); }
};

template <>
struct Converter<const char*> : Converter<std::string_view> {};

// A std::string holds UTF-8. A script's string with a lone surrogate has no UTF-8 form, so it is
// refused.
template <>
struct RUNSDK_EXPORT Converter<std::string> {
  static std::string Read(const Value& value);
  static void Write(ValueWriter& out, const std::string& value) { out.String(value); }
  static Value Schema() { return detail::TypeSchema("string"); }
};

// Bytes are read from an ArrayBuffer, any view of one or a Blob, and written as a Uint8Array.
template <>
struct RUNSDK_EXPORT Converter<Bytes> {
  static Bytes Read(const Value& value);
  static void Write(ValueWriter& out, const Bytes& value) { out.Binary(value); }
  static Value Schema();
};

// A Blob is read from a Blob, a File or plain bytes.
template <>
struct RUNSDK_EXPORT Converter<Blob> {
  static Blob Read(const Value& value);
  static void Write(ValueWriter& out, const Blob& value);
  static Value Schema();
};

// A Time is a Date in the script. An invalid Date is refused.
template <>
struct RUNSDK_EXPORT Converter<Time> {
  static Time Read(const Value& value);
  static void Write(ValueWriter& out, Time value) { out.Date(value); }
  static Value Schema();
};

// Both null and undefined are read as an empty optional. An empty optional is written as null.
template <class T>
struct Converter<std::optional<T>> {
  using NestedTypes = detail::TypeList<T>;

  static std::optional<T> Read(const Value& value) {
    if (value.kind() <= Value::Kind::kNull) return std::nullopt;
    return Converter<T>::Read(value);
  }
  static void Write(ValueWriter& out, const std::optional<T>& value) {
    value ? out.Write(*value) : out.Null();
  }
  static Value Schema() {
    return Value::Object(
        {{"anyOf", Value::Array({Converter<T>::Schema(), detail::TypeSchema("null")})}});
  }
};

// A vector is an array in the script.
template <class T>
struct Converter<std::vector<T>> {
  using NestedTypes = detail::TypeList<T>;

  static std::vector<T> Read(const Value& value) {
    std::vector<T> result;
    value.ForEachElement(
        [&](const Value& element) { result.push_back(detail::ReadAt<T>(element, result.size())); });
    return result;
  }
  static void Write(ValueWriter& out, const std::vector<T>& value) {
    out.BeginArray();
    for (size_t i = 0; i < value.size(); ++i) {
      try {
        Converter<T>::Write(out, value[i]);
      } catch (const ValueMismatch& mismatch) {
        throw mismatch.At(i);
      }
    }
    out.EndArray();
  }
  static Value Schema() { return detail::TypeSchema("array", "items", Converter<T>::Schema()); }
};

// A std::map or std::unordered_map with std::string keys is a plain object in the script.
template <detail::StringMap T>
struct Converter<T> {
  using Mapped = T::mapped_type;
  using NestedTypes = detail::TypeList<Mapped>;

  static T Read(const Value& value) {
    T result;
    value.ForEachMember([&](std::string_view key, const Value& member) {
      result.emplace(key, detail::ReadAt<Mapped>(member, key));
    });
    return result;
  }
  static void Write(ValueWriter& out, const T& value) {
    out.BeginObject();
    for (const auto& [key, member] : value) out.Member(key, member);
    out.EndObject();
  }
  static Value Schema() {
    return detail::TypeSchema("object", "additionalProperties", Converter<Mapped>::Schema());
  }
};

}  // namespace runsdk
