#pragma once

// Turns the signature of a C++ callable into an argument check, a call and a schema. It serves
// function.h and rule.h; applications have no need of it.

#include <array>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "runsdk/call.h"
#include "runsdk/convert.h"
#include "runsdk/export.h"
#include "runsdk/value.h"

namespace runsdk {

// As the only parameter: all the arguments of the call, however many, unchecked.
struct Arguments {
  Value list;
};

namespace detail {

// Throws ValueMismatch if there are more arguments than places.
RUNSDK_EXPORT void SplitArguments(const Value& list, std::span<Value> places);
RUNSDK_EXPORT std::string ParameterName(std::span<const std::string> names, size_t index);
RUNSDK_EXPORT Value ParametersSchema(const std::vector<Value>& schemas, size_t required);

template <class... Parameter>
struct ParameterList {
  using Tuple = std::tuple<Parameter...>;

  static Tuple Read(const Value& list, std::span<const std::string> names = {}) {
    std::array<Value, sizeof...(Parameter)> places;
    SplitArguments(list, places);
    return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      return Tuple{ReadOne<Parameter>(places[kIndex], names, kIndex)...};
    }(std::index_sequence_for<Parameter...>{});
  }

  // The arguments as the function will understand them.
  static Value Check(const Value& list, std::span<const std::string> names) {
    size_t given = 0;
    list.ForEachElement([&](const Value&) { ++given; });
    ValueWriter out;
    out.BeginArray();
    size_t index = 0;
    std::apply([&](const auto&... one) { ((index++ < given ? out.Write(one) : out), ...); },
               Read(list, names));
    return out.EndArray().Finish();
  }

  static Value Schema() {
    size_t required = 0;
    [[maybe_unused]] size_t count = 0;
    ((++count, required = kIsOptional<Parameter> ? required : count), ...);
    return ParametersSchema({Converter<Parameter>::Schema()...}, required);
  }

 private:
  template <class T>
  static T ReadOne(const Value& value, std::span<const std::string> names, size_t index) {
    try {
      return Converter<T>::Read(value);
    } catch (const ValueMismatch& mismatch) {
      throw mismatch.At(ParameterName(names, index));
    }
  }
};

template <>
struct ParameterList<Arguments> {
  static std::tuple<Arguments> Read(const Value& list) { return {Arguments{list}}; }
  static Value Check(const Value& list, std::span<const std::string>) { return list; }
  static Value Schema() { return {}; }
};

template <class Function>
struct SignatureOf;

template <class Result, class... Parameter>
struct SignatureOf<std::function<Result(Parameter...)>> {
  using Returned = std::remove_cvref_t<Result>;
  using Parameters = ParameterList<std::remove_cvref_t<Parameter>...>;

  template <class Callable, class Context>
  static Returned Invoke(Callable& callable, Context&, const Value& list) {
    return std::apply(callable, Parameters::Read(list));
  }
};

// A first parameter of `Call&` or `const CallInfo&` is the context, not an argument.
template <class Result, class First, class... Parameter>
  requires std::is_base_of_v<CallInfo, std::remove_cvref_t<First>>
struct SignatureOf<std::function<Result(First, Parameter...)>>
    : SignatureOf<std::function<Result(Parameter...)>> {
  template <class Callable, class Context>
  static std::remove_cvref_t<Result> Invoke(Callable& callable, Context& context,
                                            const Value& list) {
    return std::apply(callable,
                      std::tuple_cat(std::tie(context), SignatureOf::Parameters::Read(list)));
  }
};

template <class Callable>
concept HasSignature = requires(Callable callable) { std::function(std::move(callable)); };

template <class Callable>
using Signature = SignatureOf<decltype(std::function(std::declval<Callable>()))>;

}  // namespace detail
}  // namespace runsdk
