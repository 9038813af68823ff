#include "runtime/session/fixture.h"

namespace runsdk::test {
namespace {

CodeResult Send(CodeTool& tool, const std::string& code) {
  return tool.Call(Value::Object({{"code", code}, {"check", false}})).get();
}

TEST(Conversation, VariablesPersistOnlyWhereTheConversationIsIdentified) {
  Talk talk;
  CodeTool shared(talk.runtime());
  EXPECT_TRUE(Contains(shared.description(), "nothing of it is kept"));
  Send(shared, "const a = 1");
  EXPECT_EQ(Send(shared, "typeof a").text, R"(Completed. Result: "undefined")");
  EXPECT_EQ(
      shared.Call(Json(R"json({"code":"credit('ann', 5)","onRepeat":"reuse"})json")).get().mistake,
      code::kInvalidArguments);
  EXPECT_TRUE(talk.credits().empty());

  CodeTool named(talk.runtime(), {}, {.conversation = "talk"});
  EXPECT_TRUE(Contains(named.description(), "persist"));
  EXPECT_EQ(Send(named, "const a = await diary()").text,
            "Completed with no result.\nNew variables, from script-1:\n  a: string (length 10)\n"
            "Labels of this conversation: private");
  CodeTool next_turn(talk.runtime(), {}, {.conversation = "talk"});
  EXPECT_EQ(Send(next_turn, "a").outcome.value().value, "dear diary");
  EXPECT_EQ(next_turn.Call(Json(R"({"reset":true})")).get().status, Status::kCompleted);
  CodeTool last_turn(talk.runtime(), {}, {.conversation = "talk"});
  const CodeResult after_reset = Send(last_turn, "typeof a");
  EXPECT_EQ(after_reset.outcome.value().value, "undefined");
  EXPECT_EQ(after_reset.labels, std::vector<std::string>{"private"});
}

TEST(Conversation, EarlierResultsNameTheSessionAndAScriptCannotNameAnother) {
  Talk talk;
  CodeTool other(talk.runtime(), {}, {.new_session = "theirs"});
  const std::string theirs = Send(other, "const a = 'theirs'").text;
  CodeTool first(talk.runtime(), {.input = theirs}, {.new_session = "ours"});
  const std::string text = Send(first, "console.log(input); const a = 'ours'; input").text;
  CodeTool second(talk.runtime(), {},
                  {.history = {std::string(Value(text).text())}, .new_session = "unused"});
  EXPECT_EQ(Send(second, "a").outcome.value().value, "ours");
}

TEST(Conversation, ParallelCallsKeepTheirOrderAndALostSessionReusesNothing) {
  const Scratch scratch;
  Talk talk(Talk::WithStore(scratch));
  CodeTool tool(talk.runtime(), {.check = false}, {.conversation = "talk"});
  std::vector<std::future<CodeResult>> calls;
  calls.push_back(tool.Call(Json(R"({"code":"const seen = []","reset":true})")));
  for (int i = 0; i < 12; ++i) {
    calls.push_back(
        tool.Call(Value::Object({{"code", "seen.push(" + std::to_string(i) + "); seen"}}),
                  {.idempotency_key = i % 2 == 0 ? "call " + std::to_string(i) : ""}));
  }
  EXPECT_TRUE(Completes(calls.back().get().outcome.value(), "[0,1,2,3,4,5,6,7,8,9,10,11]"));

  CodeTool trimmed(talk.runtime(), {}, {.new_session = "another"});
  Send(trimmed, "1");
  EXPECT_TRUE(Fails(
      trimmed.Call(Json(R"json({"code":"credit('ann', 5)","onRepeat":"reuse","check":false})json"))
          .get()
          .outcome.value(),
      code::kInvalidOption, "remembers no write"));
  EXPECT_TRUE(talk.credits().empty());
}

TEST(Conversation, AResetHappensOnceForItsKeyAndNotForACallThatWasStopped) {
  const Scratch scratch;
  Talk talk(Talk::WithStore(scratch));
  CodeTool tool(talk.runtime(), {.check = false}, {.conversation = "talk"});
  const auto reset = [&] {
    return tool.Call(Json(R"({"reset":true})"), {.idempotency_key = "k"}).get().text;
  };
  Send(tool, "const old = 1");
  EXPECT_EQ(reset(), "There are no variables now.");
  Send(tool, "const a = typeof old");
  reset();
  auto slow = tool.Call(Json(R"json({"code":"await tools.slow(300, 1)"})json"));
  const std::stop_source stop;
  stop.request_stop();
  EXPECT_EQ(
      tool.Call(Json(R"({"code":"1","reset":true})"), {.stop = stop.get_token()}).get().status,
      Status::kFailed);
  EXPECT_EQ(slow.get().status, Status::kCompleted);
  EXPECT_EQ(Send(tool, "a").outcome.value().value, "undefined");
  EXPECT_TRUE(Contains(Send(tool, "const credit = 1").text,
                       "later scripts will not see this script's credit"));
}

TEST(Conversation, TheCheckIsOnAndKnowsTheVariablesAndTheModelCanTurnItOff) {
  Talk talk;
  CodeTool tool(talk.runtime(), {}, {.conversation = "talk"});
  const auto checked = [&](const std::string& code) {
    return tool.Call(Value::Object({{"code", code}})).get().outcome.value();
  };
  EXPECT_TRUE(checked("const orders = [{ total: 5 }]").completed());
  EXPECT_TRUE(checked("function later() { return declaredLater }").completed());
  const std::string misspelt = "await credit('ann', 5);\nordrs.length";
  const Outcome refused = checked(misspelt);
  EXPECT_TRUE(Fails(refused, code::kTypeError, "Did you mean orders?"));
  EXPECT_EQ(refused.error.excerpt, "ordrs.length");
  EXPECT_TRUE(refused.calls.empty());
  EXPECT_TRUE(Fails(checked("const a = ;"), code::kSyntaxError));
  EXPECT_EQ(
      Value(talk.runtime().Check("orders[0].totl", {.session = "talk"}).get().problems.at(0)),
      Json(
          R"({"line":1,"column":11,"message":"orders[0] has no property totl. Did you mean total?"})"));

  EXPECT_TRUE(Fails(Send(tool, misspelt).outcome.value(), code::kScriptError));
  const CodeResult repaired =
      tool.Call(
              Json(R"json({"code":"await credit('ann', 5)","onRepeat":"reuse","reset":false})json"))
          .get();
  EXPECT_TRUE(Contains(repaired.text, "credit at line 1 was not made again"));
  EXPECT_EQ(talk.credits().size(), 1U);
}

}  // namespace
}  // namespace runsdk::test
