#include <stdexcept>

#include "runsdk/testing.h"
#include "support/harness.h"

namespace runsdk::test {
namespace {

struct Shipment {
  std::string id;
};
RUNSDK_STRUCT(Shipment, id)

FunctionSet TestedFunctions() {
  const auto wait = [](Call& call) { call.Sleep(std::chrono::hours(1)); };
  const auto by_size = [](int n) {
    if (n < 0) throw std::runtime_error("down");
    return n > 100 ? Verdict::Deny("never") : n > 1 ? Verdict::Ask("large") : Verdict::Allow();
  };
  FunctionSet functions;
  functions.Add("ship", [](const Shipment& shipment) { return shipment.id; });
  functions.Add("pay", {.approval = by_size}, [](Call& call, int) { return call.approved(); });
  functions.Add("refuse", [] { throw ScriptError("NO_ORDER", "no such order"); });
  functions.Add("crash", [] { throw std::runtime_error("secret"); });
  functions.Add("doubt", [] { throw OutcomeUnknown("no reply"); });
  functions.Add("slowRead", {.effect = Effect::kRead, .timeout_ms = 20}, wait);
  functions.Add("slowWrite", {.timeout_ms = 20}, wait);
  functions.Add("label", {.labels = {"private"}}, [](Call& call) { call.AddLabel("eu"); });
  functions.Add("choose", [](Call& call) {
    call.RequireAuth({.provider = "bank"});
    call.Report({.done = 1});
    return call.Ask("Which?");
  });
  return functions;
}

TEST(CallFunction, EndsAsInARun) {
  const FunctionSet functions = TestedFunctions();
  Runtime runtime({.functions = functions, .store = ":memory:"});
  const auto ending = [](const auto& result, const Request& request) {
    if (result.paused()) return Value(request.kind).template As<std::string>();
    return result.failed() ? result.error.code : std::string(result.value.text());
  };
  for (const auto& [name, args, expected] : std::vector<std::array<std::string, 3>>{
           {"ship", R"([{"id":"A"}])", R"("A")"},
           {"ship", R"([{"id":"A","tip":1}])", "INVALID_ARGUMENTS"},
           {"ship", "[]", "INVALID_ARGUMENTS"},
           {"pay", "[1]", "false"},
           {"pay", "[2]", "approval"},
           {"pay", "[200]", "POLICY_DENIED"},
           {"pay", "[-1]", "POLICY_DENIED"},
           {"refuse", "[]", "NO_ORDER"},
           {"crash", "[]", "HOST_ERROR"},
           {"doubt", "[]", "unknown_outcome"},
           {"slowRead", "[]", "CALL_TIMEOUT"},
           {"slowWrite", "[]", "unknown_outcome"},
           {"label", "[]", std::string(Value().text())},
           {"choose", "[]", "auth"}}) {
    SCOPED_TRACE(name + args);
    const Outcome outcome =
        runtime.Run("return " + name + "(...input)", {.input = Json(args)}).get();
    const CallResult result = CallFunction(functions, name, Json(args).As<std::vector<Value>>());
    EXPECT_EQ(ending(outcome, outcome.paused() ? outcome.requests.at(0) : Request()), expected);
    EXPECT_EQ(ending(result, result.request), expected);
    EXPECT_EQ(result.error.message, outcome.error.message);
    EXPECT_EQ(result.labels, outcome.labels);
  }
}

TEST(CallFunction, GivesTheFunctionItsCall) {
  FunctionSet functions;
  functions.Add("look", [](Call& call) {
    call.Note("seen", call.Noted("before"));
    return Value::Array({call.run_id(), call.index(), call.idempotency_key(), call.principal(),
                         call.HasRole("clerk"), call.labels(), call.scope(), call.metadata(),
                         call.time_zone(), std::any_cast<int>(call.context()), call.retried(),
                         call.Authorization(), call.Secret("token")});
  });
  const CallResult result = CallFunction(functions, "look", {},
                                         {.run_id = "run_1",
                                          .index = 3,
                                          .idempotency_key = "key",
                                          .principal = "ada",
                                          .roles = {"clerk"},
                                          .labels = {"private"},
                                          .scope = "acme",
                                          .metadata = 7,
                                          .time_zone = "Asia/Tokyo",
                                          .context = 8,
                                          .retried = true,
                                          .authorization = "jwt",
                                          .secrets = {{"token", "t"}},
                                          .notes = {{"before", 9}}});
  EXPECT_EQ(result.value.text(),
            R"(["run_1",3,"key","ada",true,["private"],"acme",7,"Asia/Tokyo",8,true,"jwt","t"])");
  EXPECT_EQ(result.notes.at("seen"), 9);
}

TEST(CallFunction, TakesAnApprovalAndAnswers) {
  const FunctionSet functions = TestedFunctions();
  EXPECT_EQ(CallFunction(functions, "pay", {2}, {.approved = true}).value, true);
  EXPECT_EQ(CallFunction(functions, "pay", {200}, {.approved = true}).error.code, "POLICY_DENIED");
  EXPECT_EQ(CallFunction(functions, "choose", {}, {.answers = {true}}).request.reason, "Which?");
  const CallResult answered = CallFunction(functions, "choose", {}, {.answers = {true, "b"}});
  EXPECT_EQ(answered.value, "b");
  EXPECT_EQ(answered.progress.size(), 2);
}

TEST(CallFunction, ReadsAnIteratorUpToAnErrorOrMaxItemsAndClosesIt) {
  const auto held = std::make_shared<int>();
  FunctionSet functions;
  functions.Add("pages", [&] {
    return Iterator<int>([held, page = 0]() mutable -> std::optional<int> {
      if (page == 2) throw ScriptError("GONE", "no third page");
      return ++page;
    });
  });
  EXPECT_EQ(CallFunction(functions, "pages", {}, {.max_items = 1}).value.text(), "[1]");
  EXPECT_EQ(held.use_count(), 1);
  const CallResult failing = CallFunction(functions, "pages");
  EXPECT_EQ(failing.value.text(), "[1,2]");
  EXPECT_EQ(failing.error.code, "GONE");
}

TEST(CallFunction, AStopRequestEndsAWait) {
  const std::stop_source stop;
  FunctionSet functions;
  functions.Add("wait", {.effect = Effect::kRead}, [&](Call& call) {
    call.Await([&](const Callback<Value>&) { stop.request_stop(); });
  });
  const CallResult result = CallFunction(functions, "wait", {}, {.stop = stop.get_token()});
  ASSERT_TRUE(result.error.cause);
  EXPECT_TRUE(Throws([&] { std::rethrow_exception(result.error.cause); }, "CANCELLED"));
}

TEST(CallFunction, ThrowsForAMistakeOfTheTest) {
  const FunctionSet functions = TestedFunctions();
  EXPECT_TRUE(Throws([&] { CallFunction(functions, "shop"); }, "INVALID_OPTION", "shop"));
  EXPECT_TRUE(
      Throws([&] { CallFunction(functions, "label", {}, {.max_items = 0}); }, "INVALID_OPTION"));
  EXPECT_TRUE(
      Throws([&] { CallFunction(functions, "label", {}, {.labels = {"No"}}); }, "INVALID_OPTION"));
}

}  // namespace
}  // namespace runsdk::test
