#pragma once

// Drives a Checker with the functions of a small shop.

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "isolate/memory_budget.h"
#include "runtime/check/checker.h"
#include "support/harness.h"

namespace runsdk::test {

// `parameters` is a JSON object with the schema of each parameter, and `result` is a schema. In
// them, ORDER and CUSTOMER stand for a closed and an open object.
inline HostFunction DeclaredFunction(std::string parameters, int required, std::string result) {
  const std::vector<std::pair<std::string, std::string>> names = {
      {"ORDER", R"({"type":"object","additionalProperties":false,"required":["id"],"properties":{
         "id":{"type":"string"},"total":{"type":"number"},"customerId":{"type":"string"},
         "state":{"enum":["open","paid"]},"placed":{"x-runsdk":"Date"},"note":{"type":["string","null"]},
         "lines":{"type":"array","items":{"type":"object","additionalProperties":false,
           "properties":{"sku":{"type":"string"},"count":{"type":"integer"}}}}}})"},
      {"CUSTOMER", R"({"type":"object","properties":{"name":{"type":"string"},
         "email":{"type":"string"},"line1":{"type":"string"},"date":{"type":"string"}}})"}};
  for (std::string* text : {&parameters, &result}) {
    for (const auto& [name, schema] : names) {
      if (const size_t at = text->find(name); at != std::string::npos)
        text->replace(at, name.size(), schema);
    }
  }
  HostFunction function{
      .result_schema = Json(result),
      .run = [](Call&, const Value&, const Callback<Value>& done) { done(Value()); }};
  std::vector<Value> schemas;
  Json(parameters).ForEachMember([&](std::string_view name, const Value& schema) {
    function.options.parameters.emplace_back(name);
    schemas.push_back(schema);
  });
  function.parameters_schema = Value::Object({{"prefixItems", schemas}, {"minItems", required}});
  return function;
}

inline FunctionSet FunctionsToCheck() {
  FunctionSet all = Tools().functions;
  const auto add = [&](const char* name, const char* parameters, int required, const char* result,
                       void (*change)(HostFunction&) = nullptr) {
    HostFunction function = DeclaredFunction(parameters, required, result);
    if (change != nullptr) change(function);
    all.Add(name, std::move(function));
  };
  const char* id = R"({"id":{"type":"string"}})";
  const char* filter = R"({"filter":{"type":"object","properties":{"state":{"enum":["open","paid"]},
    "limit":{"type":"integer"},"since":{"x-runsdk":"Date"},"ids":{"type":"array","items":{"type":"string"}}}}})";
  const char* mail = R"({"mail":{"type":"object","required":["to","body"],
    "properties":{"to":{"type":"string"},"body":{"type":"string"},"copy":{"type":"string"}}}})";
  add("shop.order", id, 1, "ORDER");
  add("shop.orders", filter, 1, R"({"type":"array","items":ORDER})");
  add("shop.customer", id, 1, "CUSTOMER");
  add("shop.get-stock", id, 1, R"({"type":"object","additionalProperties":{"type":"number"}})");
  add("shop.exists", id, 1, R"({"type":"boolean"})");
  add("shop.refund",
      R"({"id":{"type":"string"},"amount":{"type":"number"},"why":{"type":"string"}})", 2,
      R"({"x-runsdk":"undefined"})");
  add("shop.page", R"({"cursor":{"type":["string","null"]}})", 0,
      R"({"additionalProperties":false,"properties":{"items":{"type":"array","items":ORDER},
          "next":{"anyOf":[{"type":"string"},{"type":"null"}]}}})");
  add("shop.tree", "{}", 0, R"({"$ref":"#/$defs/Node","$defs":{"Node":{"additionalProperties":false,
        "properties":{"label":{"type":"string"},"children":{"type":"array","items":{"$ref":"#/$defs/Node"}}}}}})");
  add("shop.pay",
      R"({"way":{"anyOf":[{"properties":{"kind":{"const":"card"},"number":{"type":"string"}},"required":["kind","number"]},
                          {"properties":{"kind":{"const":"bank"},"iban":{"type":"string"}},"required":["kind","iban"]}]}})",
      1,
      R"({"oneOf":[{"additionalProperties":false,"properties":{"kind":{"const":"done"},"receipt":{"type":"string"}}},
                   {"additionalProperties":false,"properties":{"kind":{"const":"failed"},"reason":{"type":"string"}}}]})");
  add("shop.tag",
      R"({"tags":{"properties":{"main":{"type":"string"}},"additionalProperties":true}})", 1, "{}");
  add("shop.coerce",
      R"({"input":{"required":["count"],"properties":{"count":{"type":"number","x-runsdk-takes":"anything"},
          "renamed":{"x-runsdk-keys":true,"properties":{"a":{"type":"string"}}},
          "price":{"type":"number","format":"decimal"}},"x-runsdk-keys":["amount"]}})",
      1, "{}");
  add("shop.lax",
      R"({"count":{"type":"integer"},"name":{"type":"string"},"at":{"x-runsdk":"Date"}})", 1, "{}",
      [](HostFunction& function) {
        function.parameters_schema =
            Value::Object({{"prefixItems", function.parameters_schema["prefixItems"]},
                           {"x-runsdk-takes", "lax"}});
      });
  add("shop.credit", R"({"credit":{"type":"object","required":["amount"],"properties":{
        "at":{"type":"string"},"amount":{"type":"number"},
        "to":{"anyOf":[{"type":"string"},{"type":"array","items":{"type":"string"}}]}}}})",
      1, "{}");
  add("mail.send", mail, 1, "{}");
  add("mail.post", mail, 1, "{}",
      [](HostFunction& function) { function.options.unknown_keys = UnknownKeys::kDrop; });
  add("shop.cached", id, 1, "ORDER",
      [](HostFunction& function) { function.options.synchronous = true; });
  add("shop.commit", "{}", 0, "{}", [](HostFunction& function) { function.concludes = "shop"; });
  add("fetch", "{}", 0, "{}", [](HostFunction& function) { function.standard_fetch = true; });
  return all;
}

// A script with exactly one problem: its line, its column and a part of its message.
struct Refusal {
  std::string source;
  int line;
  int column;
  std::string message;
};

class Checking {
 public:
  explicit Checking(RuntimeOptions given = {}) : options(std::move(given)) {}

  internal::CheckResult Check(const std::string& source) {
    std::optional<internal::CheckResult> result;
    job.source = source;
    checker.Check(job, [&](internal::CheckResult answer) { result = std::move(answer); });
    loop.RunUntil([&] { return result.has_value(); });
    return *result;
  }

  void ExpectPassed(const std::vector<std::string>& sources) {
    for (const std::string& source : sources) {
      const CheckReport report = Check(source).report;
      EXPECT_TRUE(report.problems.empty() && !report.unchecked) << source << "\n" << Value(report);
    }
  }

  void ExpectRefused(const std::vector<Refusal>& refusals) {
    for (const auto& [source, line, column, message] : refusals) {
      const auto [report, is_syntax_error] = Check(source);
      const bool is_expected =
          report.problems.size() == 1 && !is_syntax_error && report.problems[0].line == line &&
          report.problems[0].column == column && Contains(report.problems[0].message, message);
      EXPECT_TRUE(is_expected) << source << "\nexpected " << line << ":" << column << " " << message
                               << "\n"
                               << Value(report);
    }
  }

  RuntimeOptions options;
  internal::Loop loop;
  internal::MemoryBudget memory;
  internal::Checker checker{loop, memory, options};
  // Each check has all of this but the source.
  internal::CheckJob job{.functions = std::make_shared<const FunctionSet>(FunctionsToCheck()),
                         .globals = {"region"}};
};

}  // namespace runsdk::test
