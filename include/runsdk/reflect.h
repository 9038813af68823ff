#pragma once

// Macros that let a struct or an enum be a parameter or a result of a host function. Write the
// macro after the type, in the type's namespace:
//
//   enum class Currency { kEur, kUsd };
//   RUNSDK_ENUM(Currency, "EUR", "USD")
//
//   struct Refund { std::string order; double amount; Currency currency; };
//   RUNSDK_STRUCT(Refund, order, amount, currency)

#include <array>
#include <cstddef>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "runsdk/convert.h"
#include "runsdk/export.h"
#include "runsdk/value.h"

// Converts the struct to and from an object with the listed fields, of which there may be up to 40.
// A script may leave out a field whose type is a std::optional or a Value. An object with a key
// that is not listed is refused, so that a misspelt key is never ignored.
#define RUNSDK_STRUCT(Type, ...)                                                                  \
  [[maybe_unused]] constexpr auto RunsdkFields(const Type*) {                                     \
    return std::tuple{RUNSDK_DETAIL_EXPAND(__VA_OPT__(RUNSDK_DETAIL_FIELDS(Type, __VA_ARGS__)))}; \
  }

// Converts the enum to and from the listed strings. The first string stands for the enumerator with
// the value 0, the second for the value 1, and so on. Any other string is refused.
#define RUNSDK_ENUM(Type, ...)                             \
  [[maybe_unused]] constexpr auto RunsdkNames(Type) {      \
    return std::to_array<std::string_view>({__VA_ARGS__}); \
  }

// The preprocessor has no recursion: each rescan below lets the list unroll by one more field.
#define RUNSDK_DETAIL_FIELDS(Type, name, ...)             \
  ::runsdk::detail::Field{#name, &Type::name} __VA_OPT__( \
      , RUNSDK_DETAIL_AGAIN RUNSDK_DETAIL_PARENS(Type, __VA_ARGS__))
#define RUNSDK_DETAIL_AGAIN() RUNSDK_DETAIL_FIELDS
#define RUNSDK_DETAIL_PARENS ()
#define RUNSDK_DETAIL_EXPAND(...) \
  RUNSDK_DETAIL_RESCAN4(RUNSDK_DETAIL_RESCAN16(RUNSDK_DETAIL_RESCAN16(__VA_ARGS__)))
#define RUNSDK_DETAIL_RESCAN16(...) \
  RUNSDK_DETAIL_RESCAN4(RUNSDK_DETAIL_RESCAN4(RUNSDK_DETAIL_RESCAN4(__VA_ARGS__)))
#define RUNSDK_DETAIL_RESCAN4(...) \
  RUNSDK_DETAIL_RESCAN(            \
      RUNSDK_DETAIL_RESCAN(RUNSDK_DETAIL_RESCAN(RUNSDK_DETAIL_RESCAN(__VA_ARGS__))))
#define RUNSDK_DETAIL_RESCAN(...) __VA_ARGS__

namespace runsdk {

namespace detail {

template <class Struct, class Member>
struct Field {
  using Type = Member;
  static constexpr bool kRequired = !kIsOptional<Member> && !std::is_same_v<Member, Value>;

  const char* name;
  Member Struct::* pointer;
};
template <class Struct, class Member>
Field(const char*, Member Struct::*) -> Field<Struct, Member>;

struct FieldSchema {
  std::string_view name;
  Value schema;
  bool required;
};

template <class... Fields>
TypeList<typename Fields::Type...> FieldTypes(const std::tuple<Fields...>&);

// Stores each member of `object` in `members`, at the index that its key has in `names`. Throws
// ValueMismatch for a key that is not in `names`.
RUNSDK_EXPORT void SortMembers(const Value& object, std::span<const std::string_view> names,
                               std::span<Value> members);
RUNSDK_EXPORT Value ObjectSchema(const std::vector<FieldSchema>& fields);
RUNSDK_EXPORT size_t ReadChoice(const Value& value, std::span<const std::string_view> names);
RUNSDK_EXPORT Value ChoiceSchema(std::span<const std::string_view> names);

template <class T>
concept ReflectedStruct = requires(const T* type) { RunsdkFields(type); };
template <class T>
concept ReflectedEnum = std::is_enum_v<T> && requires(T value) { RunsdkNames(value); };

}  // namespace detail

// Returns the string that RUNSDK_ENUM gave to an enumerator.
template <detail::ReflectedEnum T>
constexpr std::string_view NameOf(T value) {
  return RunsdkNames(value).at(static_cast<size_t>(value));
}

template <detail::ReflectedEnum T>
struct Converter<T> {
  static T Read(const Value& value) {
    return static_cast<T>(detail::ReadChoice(value, RunsdkNames(T{})));
  }
  static void Write(ValueWriter& out, T value) { out.String(NameOf(value)); }
  static Value Schema() { return detail::ChoiceSchema(RunsdkNames(T{})); }
};

template <detail::ReflectedStruct T>
struct Converter<T> {
  using NestedTypes = decltype(detail::FieldTypes(RunsdkFields(static_cast<const T*>(nullptr))));

  static T Read(const Value& value) {
    T result{};
    WithFields([&](auto... field) {
      const std::array<std::string_view, sizeof...(field)> names{field.name...};
      std::array<Value, sizeof...(field)> members;
      detail::SortMembers(value, names, members);
      [[maybe_unused]] size_t i = 0;
      ((result.*field.pointer = detail::ReadAt<typename decltype(field)::Type>(
            members[i++], std::string_view(field.name))),
       ...);
    });
    return result;
  }

  static void Write(ValueWriter& out, const T& value) {
    out.BeginObject();
    WithFields([&](auto... field) { (WriteField(out, field.name, value.*field.pointer), ...); });
    out.EndObject();
  }

  static Value Schema() {
    // Where a struct contains itself, as a tree does, the inner struct is declared as `unknown`.
    thread_local bool entered = false;
    if (entered) return Value::Object();
    entered = true;
    const Value schema = WithFields([](auto... field) {
      return detail::ObjectSchema(
          {{field.name, Converter<typename decltype(field)::Type>::Schema(), field.kRequired}...});
    });
    entered = false;
    return schema;
  }

 private:
  template <class Use>
  static auto WithFields(const Use& use) {
    return std::apply(use, RunsdkFields(static_cast<const T*>(nullptr)));
  }

  template <class Member>
  static void WriteField(ValueWriter& out, std::string_view name, const Member& member) {
    if constexpr (detail::kIsOptional<Member>) {
      if (!member) return;
    } else if constexpr (std::is_same_v<Member, Value>) {
      if (member.is_undefined()) return;
    }
    out.Member(name, member);
  }
};

}  // namespace runsdk
