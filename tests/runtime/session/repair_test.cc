#include <set>

#include "runtime/session/fixture.h"

namespace runsdk::test {
namespace {

using Credits = std::vector<std::string>;

constexpr char kCreditTwo[] =
    "const ids = [];\n"
    "for (const who of ['ann', 'bob']) ids.push((await credit(who, 5)).id);\n";

// Plays `play` without a store, and again with one.
void InMemoryAndInAStore(const std::function<void(Talk&)>& play) {
  const Scratch scratch;
  for (const RuntimeOptions& options :
       {RuntimeOptions{.keys = {TestKey()}}, Talk::WithStore(scratch)}) {
    SCOPED_TRACE("store: " + options.store);
    Talk talk(options);
    play(talk);
  }
}

TEST(Repair, ARerunIsRefusedAndThenReusesTheResults) {
  InMemoryAndInAStore([](Talk& talk) {
    const std::string broken_credits = std::string(kCreditTwo) + "null.x";
    const std::string fixed_credits = std::string(kCreditTwo) + "await credit('cy', 5); ids";
    const Outcome broken = talk.Say(broken_credits);
    EXPECT_EQ(broken.calls.at(1).result, Json(R"({"id":"credit-2"})"));
    EXPECT_TRUE(Contains(broken.ToModelText(),
                         "credit at line 2 took effect (2 times)\n"
                         "    (\"ann\",5) gave {\"id\":\"credit-1\"}\n"
                         "    (\"bob\",5) gave {\"id\":\"credit-2\"}\n"));
    // A script that completes without matching them leaves the writes remembered.
    EXPECT_TRUE(Completes(talk.Say("ids.length"), "2"));
    if (talk.runtime().has_store()) talk.Restart();
    const Outcome refused = talk.Say("try { " + fixed_credits + " } catch {}");
    EXPECT_TRUE(Fails(refused, code::kAlreadyDone, broken.run_id));
    EXPECT_EQ(refused.error.line, 2);
    EXPECT_EQ(ChangeOf(refused), SessionChange::kUnchanged);

    // Only a script that completes uses the memory up.
    EXPECT_TRUE(talk.Say(broken_credits, {.on_repeat = OnRepeat::kReuse}).calls.at(0).reused);
    EXPECT_EQ(talk.Describe().writes.size(), 2U);
    EXPECT_TRUE(Completes(talk.Say(fixed_credits, {.on_repeat = OnRepeat::kReuse}),
                          R"(["credit-1","credit-2"])"));
    EXPECT_EQ(talk.credits(), (Credits{"ann 5", "bob 5", "cy 5"}));
    EXPECT_TRUE(Completes(talk.Say("(await credit('ann', 5)).id"), R"("credit-4")"));
  });
}

TEST(Repair, CallsAreMatchedOneForOne) {
  InMemoryAndInAStore([](Talk& talk) {
    talk.Say("await credit('ann', 5); await credit('ann', 5); throw 1");
    EXPECT_TRUE(talk.Say("await credit('ann', 6)").completed());
    // The match survives a pause.
    const Outcome paused = talk.Say(
        "const id = async () => (await credit('ann', 5)).id; [await id(), await tools.gate(0), "
        "await id(), await id()]",
        {.on_repeat = OnRepeat::kReuse});
    EXPECT_TRUE(Completes(talk.Approve(paused), R"(["credit-1",0,"credit-2","credit-4"])"));

    talk.Say("await credit('bob', 1); throw 1");
    EXPECT_TRUE(talk.Say("await credit('bob', 1)", {.on_repeat = OnRepeat::kRepeat}).completed());
    EXPECT_EQ(std::ranges::count(talk.credits(), "bob 1"), 2);
    EXPECT_TRUE(talk.Describe().writes.empty());
  });
}

TEST(Repair, AWriteThatWaitsOrIsInDoubtIsAlwaysRefusedWithItsRequest) {
  InMemoryAndInAStore([](Talk& talk) {
    for (const char* script : {"await tools.gate(1)", "await wire(9)"}) {
      const Outcome paused = talk.Say(script);
      for (const OnRepeat choice : {OnRepeat::kRefuse, OnRepeat::kReuse, OnRepeat::kRepeat}) {
        EXPECT_TRUE(Fails(talk.Say(script, {.on_repeat = choice}), code::kAlreadyDone,
                          paused.requests.at(0).id));
      }
    }
    const Outcome paused = talk.Say("await credit('ann', 1); await tools.gate(2)");
    EXPECT_TRUE(Fails(talk.Say("await credit('ann', 1)"), code::kAlreadyDone, "has not ended"));
    EXPECT_TRUE(talk.Approve(paused).completed());
    EXPECT_TRUE(talk.Say("await credit('ann', 1)").completed());
  });
}

TEST(Repair, PausedScriptsThatAreApprovedTogetherRunOneAtATime) {
  InMemoryAndInAStore([](Talk& talk) {
    std::vector<Outcome> paused;
    for (const int n : {1, 2})
      paused.push_back(talk.Say(
          "await tools.gate(input); await tools.slow(30, 0); await credit('ann', 5); throw 1",
          {.input = n}));
    auto first = talk.runtime().Resume(CheckpointOf(paused[0]), ApproveAll(paused[0]));
    const std::set codes{talk.Approve(paused[1]).error.code, first.get().error.code};
    EXPECT_EQ(codes, (std::set<std::string>{code::kAlreadyDone, code::kScriptError}));
    EXPECT_EQ(talk.credits().size(), 1U);
  });
}

TEST(Repair, AReusedResultKeepsItsLabelsAndSecretsEvenFromARunThatStartedLater) {
  InMemoryAndInAStore([](Talk& talk) {
    talk.runtime().Add("link", [](Call& call, const std::string& key) {
      call.AddLabel("linked");
      return "?k=" + key;
    });
    const Outcome paused = talk.Say("await tools.gate(1); console.log(await link(input))",
                                    {.input = "tok-12345", .on_repeat = OnRepeat::kReuse});
    EXPECT_TRUE(
        Fails(talk.Say("await link((await login()).token); for (;;);", {.limits = {.cpu_ms = 50}}),
              code::kCpuLimit));
    const Outcome reused = talk.Approve(paused);
    EXPECT_EQ(LogText(reused), "?k=[secret]\n");
    EXPECT_EQ(reused.labels, std::vector<std::string>{"linked"});
    EXPECT_TRUE(talk.Describe().writes.empty());
  });
}

TEST(Repair, TheTimeThatAScriptReadsDoesNotMakeACallAnother) {
  Talk talk;
  talk.runtime().Add("post", [](const Arguments&) {});
  const std::string posts =
      "await post(new Date()); await post({ ref: `r-${Date.now()}` }); await post(new "
      "Date().toISOString());";
  talk.Say(posts + "await post(new Date('2030-01-01')); throw 1");
  talk.clock.Advance(std::chrono::milliseconds(1234));
  std::string reused;
  for (const CallRecord& call :
       talk.Say(posts + "await post(new Date('2030-01-02'))", {.on_repeat = OnRepeat::kReuse})
           .calls)
    reused += call.reused ? 'y' : 'n';
  EXPECT_EQ(reused, "yyyn");
}

TEST(Repair, ARandomIdDoesNotMakeACallAnother) {
  const Scratch scratch;
  for (const RuntimeOptions& options : {RuntimeOptions(), Talk::WithStore(scratch)}) {
    Talk talk(options);
    std::atomic<int> posts = 0;
    talk.runtime().Add("post", [&](const Arguments&) { ++posts; });
    for (const std::string source :
         {"await post({ ref: `r-${crypto.randomUUID()}`, at: Date.now() });",
          "const form = new FormData(); form.append('a', new Blob(['b']));"
          "await post(await new Response(form).bytes());"}) {
      posts = 0;
      talk.Say(source + "throw 1");
      talk.clock.Advance(std::chrono::milliseconds(1234));
      for (const OnRepeat on_repeat : {OnRepeat::kRefuse, OnRepeat::kReuse}) {
        const Failure error = talk.Say(source, {.on_repeat = on_repeat}).error;
        EXPECT_EQ(error.code, "ALREADY_DONE") << source;
        EXPECT_TRUE(Contains(error.message, "another random id"));
      }
      EXPECT_EQ(posts, 1);
      EXPECT_TRUE(talk.Say(source, {.on_repeat = OnRepeat::kRepeat}).completed());
      EXPECT_EQ(posts, 2);
    }
  }
}

TEST(Repair, AnIdThatTheScriptDidNotMakeTellsCallsApart) {
  Talk talk;
  talk.Say("const [ann, bob] = [crypto.randomUUID(), crypto.randomUUID()]");
  talk.Say("await credit(ann, 5); throw 1");
  const Outcome fixed =
      talk.Say("await credit(bob, 5); await credit(ann, 5)", {.on_repeat = OnRepeat::kReuse});
  ASSERT_TRUE(fixed.completed());
  EXPECT_FALSE(fixed.calls.at(0).reused);
  EXPECT_TRUE(fixed.calls.at(1).reused);
  EXPECT_EQ(talk.credits().size(), 2U);
}

TEST(Repair, AScriptThatLogsTheErrorThatItCaughtIsToldOfItsWrites) {
  Talk talk;
  EXPECT_TRUE(
      Contains(talk.Say("credit('ann', 5).then(() => null.x).catch(console.error)").ToModelText(),
               "credit at line 1 took effect"));
}

TEST(Repair, AnUndefinedArgumentOrMemberDoesNotMakeACallAnother) {
  Talk talk;
  talk.runtime().Add("post", [](const Arguments&) {});
  talk.Say("await post({ a: 1, b: [{}] }); throw 1");
  for (const char* source :
       {"post({ b: [{ c: undefined }], a: 1 })", "post({ a: 1, b: [{}] }, undefined)"})
    EXPECT_TRUE(Fails(talk.Say(source), code::kAlreadyDone)) << source;
  EXPECT_TRUE(talk.Say("post({ a: 1, b: [{ c: null }] })").completed());
}

TEST(Repair, AnEditedCallIsKnownByBothItsArguments) {
  Talk talk({.keys = {TestKey()}});
  const Outcome paused = talk.Say("await tools.gate(100); throw 1");
  Decision edit = paused.requests.at(0).Approve("ann");
  edit.args = Value::Array({80});
  EXPECT_TRUE(talk.runtime().Resume(CheckpointOf(paused), {edit}).get().failed());
  EXPECT_TRUE(Fails(talk.Say("await tools.gate(80)"), code::kAlreadyDone));
  EXPECT_TRUE(Completes(talk.Say("await tools.gate(100)", {.on_repeat = OnRepeat::kReuse}), "80"));
}

TEST(Repair, ACallWhoseCheckAddsANewValueEachTimeIsStillTheSameCall) {
  int checks = 0;
  RuntimeOptions options;
  options.functions.Add(
      "post",
      HostFunction{
          .check = [&](const CallInfo&, const Value& args,
                       const Callback<Value>& done) { done(Value::Array({args[0], ++checks})); },
          .run = [](Call&, const Value& args, const Callback<Value>& done) { done(args); }});
  Talk talk(options);
  talk.Say("await post('a'); throw 1");
  EXPECT_TRUE(Fails(talk.Say("await post('a')"), code::kAlreadyDone));
  EXPECT_TRUE(Completes(talk.Say("post('a')", {.on_repeat = OnRepeat::kReuse}), R"(["a",1])"));
}

TEST(Repair, ThePolicyStillDeniesACallWhoseResultIsRemembered) {
  Talk talk;
  talk.Say("await credit('ann', 5); throw 1");
  talk.runtime().SetPolicy(Policy::FromData(Json(R"({"default":"deny"})")));
  EXPECT_TRUE(Fails(talk.Say("await credit('ann', 5)", {.on_repeat = OnRepeat::kReuse}),
                    code::kPolicyDenied));
}

TEST(Repair, SettingAKeyIsExemptButAnIdempotentFunctionIsNot) {
  RuntimeOptions options{.functions = Kv(), .store = ":memory:"};
  options.functions.Add("charge", {.idempotent = true}, [] {});
  Talk talk(options);
  talk.Say("await kv.set('a', 1); await charge(); throw 1");
  EXPECT_TRUE(talk.Say("await kv.set('a', 1)").completed());
  EXPECT_TRUE(Fails(talk.Say("await charge()"), code::kAlreadyDone));
}

TEST(Repair, TheWritesOfAFailedRunFitTheBudgetAndShowNoSecret) {
  RuntimeOptions options;
  options.functions.Add("issue", {.parameters = {"pin", "note"}, .secret = {"pin", "result.key"}},
                        [](const std::string&, const std::string& note) {
                          return Value::Object({{"key", "key-999"}, {"note", note}});
                        });
  Talk talk(options);
  const Outcome failed = talk.Say("await issue('4711', 'pin 4711'); throw new Error('no')");
  EXPECT_TRUE(
      Contains(failed.ToModelText(),
               R"(("[secret]","pin [secret]") gave {"key":"[secret]","note":"pin [secret]"})"));
  const std::string many =
      talk.Say("for (let i = 0; i < 300; i++) await credit('x'.repeat(900), i); throw 1")
          .ToModelText(2000);
  EXPECT_LE(many.size(), 2000U);
  for (const char* part : {"(300 times)", "credit-1\"", "credit-300\"", " more\n"})
    EXPECT_TRUE(Contains(many, part));
}

TEST(Repair, AnUncaughtErrorKeepsItsCauseItsInnerErrorsAndItsFields) {
  Talk talk;
  const auto details = [&](const std::string& source) {
    return talk.runtime().Run(source).get().error.details;
  };
  EXPECT_EQ(
      details(
          "throw Object.assign(new Error('a', { cause: new TypeError('b') }), { status: 404 })"),
      Json(R"({"status":404,"cause":{"name":"TypeError","message":"b"}})"));
  EXPECT_EQ(details("await Promise.any([Promise.reject(new Error('a')), Promise.reject(2)])"),
            Json(R"({"errors":[{"name":"Error","message":"a"},2]})"));
  EXPECT_EQ(details("const e = new Error('a'); e.self = e; e.data = { $runsdk: 1n }; throw e"),
            ParsePlainJson(R"({"self":"[Circular]","data":{"$runsdk":"1n"}})"));
  EXPECT_EQ(details("const { token } = await login(); throw new Error('a', { cause: { token } })"),
            Json(R"({"cause":{"token":"[secret]"}})"));
  EXPECT_TRUE(details("const { token } = await login(); throw Object.assign(new Error(), { a: "
                      "'y'.repeat(993) + token })")["a"]
                  .As<std::string>()
                  .ends_with("y[secret]..."));
  EXPECT_TRUE(details("throw new Error('plain')").is_undefined());
  EXPECT_LT(
      details("throw Object.assign(new Error(), { rows: Array(1e5).fill({ a: 'x'.repeat(1e5) }) })")
          .text()
          .size(),
      20'000U);
  EXPECT_TRUE(Contains(talk.Say("throw new Error('a', { cause: 'b' })").ToModelText(),
                       R"(The error also has: {"cause":"b"})"));
}

TEST(Repair, ASyntaxErrorQuotesItsLineAndOtherLanguagesGetAHint) {
  Talk talk;
  EXPECT_TRUE(talk.Say("const a = 1;\r\nconst b = ;\r\n")
                  .ToModelText()
                  .starts_with("Failed with SYNTAX_ERROR at line 2, column 11: Unexpected token "
                               "';'\nThe line: const b = ;"));
  const Outcome wide =
      talk.Say("[" + std::string(5000, ' ') + "1 oops" + std::string(5000, ' ') + "]");
  EXPECT_TRUE(Contains(wide.error.excerpt.value(), "1 oops"));
  EXPECT_LT(wide.error.excerpt.value().size(), 220U);
  for (const char* source : {"def total(rows):\n    return sum(rows)", "import json\nx = 1",
                             "print('hi')", "for row in rows:\n  pass", "[r.id for r in rows]"})
    EXPECT_TRUE(Contains(talk.Say(source).error.message, "looks like Python")) << source;
  for (const char* source :
       {"ls -la", "curl https://example.com | jq .", "#!/bin/bash\nset -e x y"})
    EXPECT_TRUE(Contains(talk.Say(source).error.message, "looks like a shell command")) << source;
  for (const char* source : {"const a = ;", "cat = [1,;", "if (a) {\n  b: 1,,\n}"})
    EXPECT_EQ(talk.Say(source).error.message.find("looks like"), std::string::npos) << source;
}

}  // namespace
}  // namespace runsdk::test
