#pragma once

// How C++ types cross. A Converter<T> has up to three static members:
//
//   T Read(const Value&)                 throws ValueMismatch
//   void Write(ValueWriter&, const T&)
//   Value Schema()                       JSON Schema, from which the type declarations are made
//
// Specialize it for a type of your own, or use RUNSDK_STRUCT and RUNSDK_ENUM from reflect.h.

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
// {"type": type}, with one more keyword if `keyword` is given.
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

}  // namespace detail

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

// Takes a whole number or a BigInt within the range of T.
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

// Takes only finite numbers: NaN would pass under every "amount > limit".
template <class T>
  requires(std::same_as<T, double> || std::same_as<T, float>)
struct Converter<T> {
  static T Read(const Value& value) {
    return static_cast<T>(detail::ReadNumber(value, std::numeric_limits<T>::max()));
  }
  static void Write(ValueWriter& out, T value) { out.Number(value); }
  static Value Schema() { return detail::TypeSchema("number"); }
};

template <>
struct Converter<std::string_view> {
  static void Write(ValueWriter& out, std::string_view value) { out.String(value); }
  static Value Schema() { return detail::TypeSchema("string"); }
};

template <>
struct Converter<const char*> : Converter<std::string_view> {};

// UTF-8. A string with a lone surrogate has no such form and is refused.
template <>
struct RUNSDK_EXPORT Converter<std::string> {
  static std::string Read(const Value& value);
  static void Write(ValueWriter& out, const std::string& value) { out.String(value); }
  static Value Schema() { return detail::TypeSchema("string"); }
};

// Takes an ArrayBuffer or any view of one.
template <>
struct RUNSDK_EXPORT Converter<Bytes> {
  static Bytes Read(const Value& value);
  static void Write(ValueWriter& out, const Bytes& value) { out.Binary(value); }
  static Value Schema();
};

template <>
struct RUNSDK_EXPORT Converter<Time> {
  static Time Read(const Value& value);
  static void Write(ValueWriter& out, Time value) { out.Date(value); }
  static Value Schema();
};

// Takes null and undefined as empty; gives null.
template <class T>
struct Converter<std::optional<T>> {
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

template <class T>
struct Converter<std::vector<T>> {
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

// std::map and std::unordered_map with string keys are objects.
template <detail::StringMap T>
struct Converter<T> {
  using Mapped = T::mapped_type;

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
