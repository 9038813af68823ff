#include "runsdk/agent.h"
#include "support/harness.h"

namespace runsdk::test {
namespace {

class CodeToolTest : public testing::Test {
 protected:
  RuntimeOptions Options(const std::string& application = "default") const {
    FunctionSet functions = tools_.functions;
    functions.Add("salary", {.effect = Effect::kRead, .labels = {"private"}}, [] { return 100; });
    functions.Add("confirm",
                  [](Call& call) { return call.Ask("Sure?", Json(R"({"confirm":true})")); });
    functions.Add("choose", [](Call& call) { return call.Ask("Which?"); });
    return {.functions = functions,
            .store = scratch_ / "runs.db",
            .application = application,
            .clock = clock_.function()};
  }

  static Value Code(const std::string& source) { return Value::Object({{"code", source}}); }
  static Value Ticket(const std::string& ticket) { return Value::Object({{"resume", ticket}}); }
  static CodeCallOptions Yes() { return {.answer = ChatAnswer{.approved = true}}; }

  Scratch scratch_;
  Tools tools_;
  TestClock clock_;
  Runtime runtime_{Options()};
  CodeTool tool_{runtime_, {.principal = "ada"}};
};

TEST_F(CodeToolTest, DescribesTheFunctionsOrTellsTheModelToSearch) {
  EXPECT_EQ(tool_.name(), "run_code");
  EXPECT_TRUE(Contains(tool_.description(), runtime_.Types()));
  CodeTool narrow(runtime_, {.allow = {{"salary"}}}, {.max_type_chars = 1});
  EXPECT_TRUE(narrow.description().ends_with("\nFind the functions with `search` first."));
  EXPECT_TRUE(Contains(tool_.Call(R"({"search": "echo"})").get().text, "echo("));
  EXPECT_EQ(narrow.Call(R"({"search": "echo"})").get().text.find("echo("), std::string::npos);
}

TEST_F(CodeToolTest, TakesAnObjectOrItsJsonAndIgnoresEmptyFields) {
  for (const Value& input :
       {Code("return 1"), Value(R"({"code":"return 1","search":"","resume":null})")})
    EXPECT_EQ(tool_.Call(input).get().text, "Completed. Result: 1");
}

TEST_F(CodeToolTest, GivesTheModelItsMistakesAsText) {
  const std::string id = tool_.Call(Code("await tools.gate(1)")).get().run_id;
  for (const Value& input :
       {Value(), Value(""), Value("{"), Value("[]"), Value("{}"), Value(R"({"code":1})"),
        Value(R"({"code":"1","search":"a"})"), Ticket(id), Ticket(id + "@"), Ticket(id + "@01"),
        Ticket(id + "@1@1"), Ticket("@1"), Ticket(id + "@99999999999999999999")}) {
    const CodeResult result = tool_.Call(input, Yes()).get();
    EXPECT_EQ(result.mistake, code::kInvalidArguments) << input;
    EXPECT_EQ(result.status, Status::kFailed);
    EXPECT_NE(result.text, "");
  }
  EXPECT_EQ(tool_.Call(Ticket("run_none@1")).get().mistake, code::kUnknownRun);
  EXPECT_EQ(*tools_.gated, 0);
}

TEST_F(CodeToolTest, GoesOnOnlyOnceTheApplicationHasDecided) {
  const CodeResult paused = tool_.Call(Code("return tools.gate(7)")).get();
  EXPECT_EQ(paused.resume, paused.run_id + "@1");
  EXPECT_TRUE(paused.text.ends_with(R"({"resume": ")" + paused.resume + "\"}."));
  const Value pushy =
      Value::Object({{"resume", paused.resume}, {"answer", Json(R"({"approved":true})")}});
  EXPECT_EQ(tool_.Call(pushy).get().resume, paused.resume);
  EXPECT_EQ(*tools_.gated, 0);
  runtime_.Decide({paused.requests.at(0).Approve("bob")}).get();
  for (int i = 0; i < 2; ++i)
    EXPECT_EQ(tool_.Call(Ticket(paused.resume)).get().status, Status::kCompleted);
  EXPECT_EQ(*tools_.gated, 1);
}

TEST_F(CodeToolTest, AnAnswerCountsOnlyForItsOwnPause) {
  const CodeResult first = tool_.Call(Code("await tools.gate(1); await tools.gate(2)")).get();
  EXPECT_TRUE(first.awaits_answer);
  EXPECT_EQ(tool_.Call(Ticket(first.run_id + "@2"), Yes()).get().resume, first.resume);
  EXPECT_EQ(*tools_.gated, 0);
  for (int i = 0; i < 2; ++i) {
    const CodeResult second = tool_.Call(Ticket(first.resume), Yes()).get();
    EXPECT_EQ(second.resume, first.run_id + "@2");
    EXPECT_FALSE(second.awaits_answer);
  }
  EXPECT_EQ(*tools_.gated, 1);
}

TEST_F(CodeToolTest, AYesSettlesConfirmationsButNotQuestionsOrRequestsForOthers) {
  const CodeResult sure = tool_.Call(Code("return confirm()")).get();
  EXPECT_EQ(sure.Prompt(), R"(confirm {} asks "Sure?")");
  EXPECT_EQ(tool_.Call(Ticket(sure.resume), Yes()).get().text, "Completed. Result: true");
  runtime_.SetPolicy(Policy::FromData(Json(
      R"({"default":"allow","rule":[{"verdict":"ask","function":"tools.count","approvers":{"count":1}}]})")));
  for (const char* source : {"await choose()", "await tools.count()"}) {
    const CodeResult paused = tool_.Call(Code(source)).get();
    EXPECT_FALSE(paused.awaits_answer) << source;
    EXPECT_EQ(tool_.Call(Ticket(paused.resume), Yes()).get().requests.size(), 1U) << source;
  }
}

TEST_F(CodeToolTest, ANoReachesTheScriptOrCancelsTheRun) {
  const Value code = Code("return tools.gate(1).catch((error) => error.message)");
  CodeCallOptions no{.answer = ChatAnswer{.reason = "too much"}};
  EXPECT_TRUE(
      Contains(tool_.Call(Ticket(tool_.Call(code).get().resume), no).get().text, "too much"));
  no.answer->cancel = true;
  EXPECT_TRUE(Fails(*tool_.Call(Ticket(tool_.Call(code).get().resume), no).get().outcome,
                    code::kCancelled));
  EXPECT_TRUE(runtime_.Pending().get().empty());
}

TEST_F(CodeToolTest, ARunGoesOnOnceItsRequestHasExpired) {
  runtime_.SetPolicy(Rule(Verdict::Ask("", 1000)));
  // The tool compares with the system clock, so the request must expire in the real past.
  clock_.Advance(-std::chrono::years(10));
  const CodeResult paused = tool_.Call(Code("await tools.count()")).get();
  clock_.Advance(std::chrono::seconds(2));
  EXPECT_TRUE(Fails(*tool_.Call(Ticket(paused.resume)).get().outcome, code::kApprovalExpired));
}

TEST_F(CodeToolTest, RefusesTheRunsOfOtherPrincipalsScopesAndApplications) {
  const CodeResult paused = tool_.Call(Code("await tools.gate('the secret')")).get();
  Runtime elsewhere(Options("other"));
  for (CodeTool other : {CodeTool(runtime_, {.principal = "bob"}),
                         CodeTool(runtime_, {.principal = "ada", .scope = "other"}),
                         CodeTool(elsewhere, {.principal = "ada"})}) {
    for (const CodeResult& result : {other.Call(Ticket(paused.resume), Yes()).get(),
                                     other.Inspect(Ticket(paused.resume)).get()}) {
      EXPECT_NE(result.mistake, "");
      EXPECT_EQ(result.text.find("the secret"), std::string::npos);
      EXPECT_TRUE(result.requests.empty());
    }
  }
  EXPECT_EQ(runtime_.Pending().get().size(), 1U);
}

TEST_F(CodeToolTest, LabelsLastForTheConversationHoweverItIsContinued) {
  const std::vector<std::string> labelled{"private"};
  const auto next_labels = [](CodeTool tool) { return tool.Call(Code("1")).get().outcome->labels; };
  EXPECT_TRUE(next_labels(tool_).empty());
  const CodeResult read = tool_.Call(Code("await tools.gate(await salary())")).get();
  EXPECT_EQ(next_labels(tool_), labelled);
  EXPECT_EQ(next_labels(CodeTool(runtime_, {}, {.history = {"", read.text + "\n"}})), labelled);
  const std::string wrapped(Value::Object({{"result", read.text}}).text());
  const std::string found = tool_.Call(Value::Object({{"search", "salary"}})).get().text;
  const std::string mistake = tool_.Call(Value::Object({})).get().text;
  for (const std::string& text : {wrapped, read.text + "\n(took 3 ms)", found, mistake})
    EXPECT_EQ(next_labels(CodeTool(runtime_, {}, {.history = {text}})), labelled) << text;
  EXPECT_EQ(next_labels(CodeTool(runtime_, {}, {.earlier_runs = {"run_gone", read.run_id}})),
            labelled);
  EXPECT_TRUE(
      next_labels(CodeTool(runtime_, {}, {.history = {"Labels of this conversation: NOT ONE"}}))
          .empty());

  CodeTool later(runtime_, {.principal = "ada"});
  later.Call(Ticket(read.resume)).get();
  EXPECT_EQ(next_labels(later), labelled);
}

TEST_F(CodeToolTest, TheStoreKeepsTheLabelsOfAConversationThatHasAnId) {
  const auto call = [&](const std::string& id, const Value& input, const std::string& scope = "") {
    return CodeTool(runtime_, {.scope = scope}, {.conversation = id}).Call(input).get();
  };
  const CodeResult read = call("one", Code("await tools.gate(await salary())"));
  call("resumed", Ticket(read.resume));
  runtime_.Cancel(read.run_id).get();
  runtime_.Prune({.older_than_ms = 0}).get();
  for (const char* id : {"one", "resumed"})
    EXPECT_EQ(call(id, Code("1")).outcome->labels, std::vector<std::string>{"private"});
  EXPECT_TRUE(call("two", Code("1")).labels.empty());
  EXPECT_TRUE(call("one", Code("1"), "other").labels.empty());

  // Without a store, the conversation's session keeps them.
  Runtime storeless;
  CodeTool(storeless, {.labels = {"private"}}, {.conversation = "one"}).Call(Code("1")).get();
  EXPECT_EQ(CodeTool(storeless, {}, {.conversation = "one"}).Call(Code("1")).get().labels,
            std::vector<std::string>{"private"});
}

TEST_F(CodeToolTest, ARepeatedCallFindsItsRun) {
  const Value code = Code("await tools.count(); await tools.gate(1)");
  CodeCallOptions options = Yes();
  options.idempotency_key = "call-1";
  EXPECT_TRUE(Throws([&] { tool_.Call(code, options).get(); }, code::kStaleDecision));
  EXPECT_EQ(tool_.Inspect(code, "call-1").get().run_id, "");
  for (int i = 0; i < 2; ++i)
    EXPECT_TRUE(tool_.Call(code, {.idempotency_key = "call-1"}).get().awaits_answer);
  EXPECT_NE(CodeTool(runtime_, {.principal = "bob"}).Call(code, options).get().mistake, "");
  EXPECT_TRUE(
      Throws([&] { tool_.Call(Code("1"), options).get(); }, code::kInvalidOption, "other code"));
  EXPECT_EQ(tool_.Call(code, options).get().status, Status::kCompleted);
  EXPECT_EQ(*tools_.counted, 1);
  EXPECT_TRUE(
      Throws([&] { CodeTool(runtime_, {.idempotency_key = "all"}); }, code::kInvalidOption));
}

TEST_F(CodeToolTest, OffersNoTicketWithoutAStore) {
  Runtime runtime({.functions = tools_.functions, .keys = {TestKey()}});
  CodeTool tool(runtime);
  const CodeResult paused = tool.Call(Code("await tools.gate(1)")).get();
  EXPECT_EQ(paused.status, Status::kPaused);
  EXPECT_EQ(paused.resume, "");
  EXPECT_EQ(tool.Call(Ticket(paused.run_id + "@1")).get().mistake, code::kUnknownRun);
}

TEST_F(CodeToolTest, ShowsAPersonEveryValueAsPlainJson) {
  for (
      const auto& [source, shown] : std::vector<std::pair<std::string, std::string>>{
          {"[1n, NaN, undefined, /a/g]", R"(["1","NaN",null,"/a/g"])"},
          {"[new Date(0), new Date(NaN)]", R"(["1970-01-01T00:00:00Z",null])"},
          {"new Map([[1, new Set([2])]])", "[[1,[2]]]"},
          {"[new Uint8Array([9, 255]), new Float64Array([1.5, Infinity])]",
           R"([[9,255],[1.5,"inf"]])"},
          {"Object.assign(new Array(9), { 5: 1 })", R"({"length":9,"5":1})"},
          {R"({ $runsdk: 'a\ud800\u202e\n' })", R"({"$runsdk":"a\ud800\u202e\n"})"},
          {"((a) => [a, a])({ n: 1 })", R"([{"n":1},{"n":1}])"},
          {"((a) => (a.a = a))({ n: 1 })",
           R"({"n":1,"a":"[the object that contains this, 1 level up]"})"},
          {"((a, b, o = { seen: [a, b], to: b }) => (o.seen.push(o), o))({ n: 1 }, { n: 2 })",
           R"({"seen":[{"n":1},{"n":2},"[the object that contains this, 2 levels up]"],"to":{"n":2}})"}}) {
    const CodeResult paused = tool_.Call(Code("await tools.gate(" + source + ")")).get();
    EXPECT_TRUE(Contains(paused.Prompt(), shown));
    EXPECT_TRUE(Contains(VisibleText(paused.RequestsJson()), shown));
  }
  const CodeResult large = tool_.Call(Code("await tools.gate('x'.repeat(300000))")).get();
  EXPECT_GT(TextIn(ParsePlainJson(large.RequestsJson())[0]["arguments"], "json").size(), 300'000U);
}

}  // namespace
}  // namespace runsdk::test
