#pragma once

// Derives an argument check, a call and a schema from the signature of a C++ callable, for
// function.h and rule.h. Applications need only `Arguments` from this header.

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

// All the arguments of a call, unchecked, as one array. A host function, a rule or a simulator that
// takes Arguments accepts any number of arguments of any type. It can have no other parameter,
// apart from a leading `Call&` or `const CallInfo&`.
//
//   [](const runsdk::Arguments& args) { return args.list[0].As<double>() > 100; }
struct Arguments {
  Value list;
};

namespace detail {

// Copies each argument in `list` to its index in `places`. Throws ValueMismatch if there are more
// arguments than places.
RUNSDK_EXPORT void SplitArguments(const Value& list, std::span<Value> places);
RUNSDK_EXPORT std::string ParameterName(std::span<const std::string> names, size_t index);
RUNSDK_EXPORT Value ParametersSchema(const std::vector<Value>& schemas, size_t required);
// Throws INVALID_OPTION if the function `name` accepts arguments that the callable in its `option`
// cannot read. The two schemas come from ParametersSchema. An undefined schema fits every other.
RUNSDK_EXPORT void CheckParametersFit(const std::string& name, std::span<const std::string> names,
                                      const Value& function_schema, const char* option,
                                      const Value& option_schema);

template <class... Parameter>
struct ParameterList {
  using Tuple = std::tuple<Parameter...>;
  template <class... More>
  using Converters = ConvertersOf<Parameter..., More...>;

  static Tuple Read(const Value& list, std::span<const std::string> names = {}) {
    std::array<Value, sizeof...(Parameter)> places;
    SplitArguments(list, places);
    return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      return Tuple{ReadOne<Parameter>(places[kIndex], names, kIndex)...};
    }(std::index_sequence_for<Parameter...>{});
  }

  // Reads the arguments and writes them back, so that rules and approvers see exactly the values
  // that the function will get.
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
  template <class... More>
  using Converters = ConvertersOf<More...>;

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

// A first parameter of type `Call&` or `const CallInfo&` receives the call itself, and takes none
// of the script's arguments.
template <class Result, class First, class... Parameter>
  requires std::is_base_of_v<CallInfo, std::remove_cvref_t<First>>
struct SignatureOf<std::function<Result(First, Parameter...)>>
    : SignatureOf<std::function<Result(Parameter...)>> {
  template <class Callable, class Context>
  static std::remove_cvref_t<Result> Invoke(Callable& callable, Context& context,
                                            const Value& list) {
    constexpr bool kFits = std::is_convertible_v<Context&, First>;
    static_assert(kFits,
                  "An `approval` or `simulate` cannot take runsdk::Call&, which is for the "
                  "function itself. Take const runsdk::CallInfo& instead.");
    if constexpr (kFits)
      return std::apply(callable,
                        std::tuple_cat(std::tie(context), SignatureOf::Parameters::Read(list)));
  }
};

template <class Callable>
concept HasSignature = requires(Callable callable) { std::function(std::move(callable)); };

template <class Callable>
using Signature = SignatureOf<decltype(std::function(std::declval<Callable>()))>;

// The converters for the parameters of `Callable`, and for the types in `More`.
template <class Callable, class... More>
using ConvertersFor = Signature<Callable>::Parameters::template Converters<More...>;

// The schema of the parameters of a rule or a simulator. Rules and simulators only read their
// arguments, so their converters may lack Schema. The result is then undefined.
template <class Callable>
Value ParametersSchemaIfKnown() {
  if constexpr (ConvertersFor<Callable>::kAllHaveSchemas) {
    return Signature<Callable>::Parameters::Schema();
  } else {
    return {};
  }
}

}  // namespace detail
}  // namespace runsdk
