#include "runsdk/openapi.h"

#include <utility>

#include "base/text/utf8.h"
#include "capabilities/openapi/caller.h"
#include "capabilities/openapi/reader.h"
#include "capabilities/openapi/servers.h"
#include "runsdk/plain_json.h"

namespace runsdk {
namespace internal::openapi {
namespace {

Effect EffectOfMethod(const std::string& method) {
  if (IsReadingMethod(method)) return Effect::kRead;
  return method == "DELETE" ? Effect::kDestructive : Effect::kWrite;
}

Rule RuleOfOperation(const Listed& listed, Verdict::Kind kind) {
  if (kind == Verdict::Kind::kAllow) return {};
  if (kind == Verdict::Kind::kAsk) return Verdict::Ask(listed.Title() + " needs approval");
  return Verdict::Deny(listed.Title() + " is not allowed");
}

HostFunction FunctionFor(const std::shared_ptr<Api>& api, size_t place, const Listed& listed,
                         Described described, OperationReader& reader,
                         const OpenApiOptions& options) {
  const Effect effect = EffectOfMethod(listed.method);
  const bool reads = effect == Effect::kRead;
  const Value parameters =
      Value::Object({{"prefixItems", Value::Array({reader.requests().Standalone(described.input)})},
                     {"minItems", ListIn(described.input.value, "required").empty() ? 0 : 1}});
  const Value type = MemberOf(described.result.value, "type");
  const bool gives_list = type == "array";
  described.operation.gives_structure =
      gives_list || type == "object" || !MemberOf(described.result.value, "$ref").is_undefined();
  const auto caller = std::make_shared<const OperationCaller>(
      api, place, std::move(described.operation), parameters["prefixItems"][0]);
  const Verdict::Kind verdict =
      reads ? options.reads : options.writes.value_or(Verdict::Kind::kAllow);
  return {.options = {.description = std::move(described.description),
                      .effect = effect,
                      .labels = options.labels,
                      .approval = RuleOfOperation(listed, verdict),
                      .asks_without_policy = !reads && !options.writes,
                      .version = described.version,
                      .parameters = {"input"},
                      .execution = Execution::kFiber,
                      .simulate =
                          [gives_list](const Arguments&) {
                            return gives_list ? Value::Array() : Value::Object();
                          },
                      .timeout_ms = api->fetcher.call_timeout_ms(),
                      .unknown_keys = options.unknown_keys},
          .parameters_schema = parameters,
          .result_schema = reader.results().Standalone(described.result),
          .anonymous_parameters = true,
          .check = [caller](const CallInfo&, const Value& args,
                            const Callback<Value>& done) { done(caller->Check(args)); },
          .run = [caller](Call& call, const Value& args,
                          const Callback<Value>& done) { done(caller->Run(call, args)); }};
}

OpenApiFunctions FunctionsOf(const OpenApiOptions& options) {
  if (options.name.empty()) throw Error(code::kInvalidOption, "it needs a `name`");
  OpenApiFunctions functions;
  Spec spec(options.spec);
  const HttpOptions http = HttpOptionsFor(spec, options);
  const std::vector<Listed> all = ListOperations(spec, options, functions.problems);
  const auto api = std::make_shared<Api>(http, PathIndex(all, options.name));
  OperationReader reader(spec, options, http.endpoints[0].credential);
  std::vector<std::pair<size_t, Described>> read;
  for (size_t place = 0; place < all.size(); ++place) {
    const Listed& listed = all[place];
    const auto leave_out = [&](const Error& error) {
      functions.problems.push_back(listed.name + " (" + listed.Title() +
                                   ") is left out: " + error.what());
    };
    try {
      if (listed.is_wanted) read.emplace_back(place, reader.Read(listed));
    } catch (const ValueMismatch& mismatch) {
      leave_out(mismatch);
    } catch (const Unsupported& unsupported) {
      leave_out(unsupported);
    }
  }
  if (read.empty()) {
    throw Error(code::kInvalidOption,
                "it has no operation to offer" +
                    (functions.problems.empty() ? "" : "; " + functions.problems[0]));
  }
  // The functions are made last, when the libraries know all of their definitions.
  for (auto& [place, described] : read) {
    functions.Add(options.name + "." + all[place].name,
                  FunctionFor(api, place, all[place], std::move(described), reader, options));
  }
  return functions;
}

}  // namespace
}  // namespace internal::openapi

OpenApiFunctions OpenApi(const OpenApiOptions& options) {
  const std::string start = "the API " + internal::Excerpt(options.name, 100) + ": ";
  try {
    OpenApiFunctions functions = internal::openapi::FunctionsOf(options);
    for (std::string& problem : functions.problems) problem.insert(0, start);
    return functions;
  } catch (const Error& error) {
    throw Error(code::kInvalidOption, start + error.what());
  }
}

}  // namespace runsdk
