#include "support/harness.h"

namespace runsdk::test {
namespace {

class Retries : public testing::Test {
 protected:
  RuntimeOptions Options() {
    FunctionSet functions = tools.functions;
    functions.Add(Kv({.detect_conflicts = true}));
    functions.Add("mail.peek", {.effect = Effect::kRead, .approval = kAlways}, [] {});
    functions.Add("mail.send", {.labels = {"mailed"}}, [this](const std::string& to) {
      if (to == down) throw ScriptError("DOWN", "no answer");
      if (to == "unsure")
        throw DetailedError("LOST", "no answer", Value::Object({{"mayHaveTakenEffect", true}}));
      const std::scoped_lock lock(mutex);
      sent.push_back(to);
      return sent.size();
    });
    return {.functions = functions, .store = store, .keys = StoreKeys(), .clock = clock.function()};
  }
  Outcome Retry(const Outcome& earlier, const std::string& source) {
    clock.Advance(std::chrono::hours(1));
    return runtime.Run(source, {.retry_of = earlier.run_id}).get();
  }

  Scratch scratch;
  Tools tools;
  TestClock clock;
  std::string store = NewStore(scratch);
  std::string down;
  std::mutex mutex;
  std::vector<std::string> sent;
  Runtime runtime{Options()};
};

TEST_F(Retries, ReusesAWriteWhoseArgumentsHoldTheTimeAndRandomIds) {
  const std::string start =
      "const began = Date.now(); const n = await mail.send([began, crypto.randomUUID(), "
      "Math.random()].join());";
  const Outcome first = runtime.Run(start + "throw 1").get();
  const Outcome retry = Retry(first, start + "return [n, Date.now() - began]");
  EXPECT_TRUE(Completes(retry, "[1,3600000]"));
  EXPECT_TRUE(retry.calls[0].reused);
  EXPECT_EQ(retry.labels, std::vector<std::string>{"mailed"});
  EXPECT_EQ(sent.size(), 1);
  EXPECT_EQ(Retry(first, "await mail.send('twice')").run_id, retry.run_id);
}

TEST_F(Retries, ACounterIsRaisedOnceAndOtherReadsAreFresh) {
  const std::string source = R"(
    const fixed = await kv.get('fixed');
    await kv.set('n', (await kv.get('n') ?? 0) + 1);
    if (!fixed) throw 1;
    return kv.get('n');)";
  const Outcome second = Retry(runtime.Run(source).get(), source);
  runtime.Run("await kv.set('fixed', true)").get();
  EXPECT_TRUE(Completes(Retry(second, source), "1"));
}

TEST_F(Retries, MakesOnlyTheWritesThatFailed) {
  const std::string source = R"(
    const all = await Promise.allSettled([...'abc'].map((to) => mail.send(to)));
    if (all.some(({ reason }) => reason)) throw 1;)";
  down = "b";
  const Outcome first = runtime.Run(source).get();
  down = "";
  EXPECT_TRUE(Retry(first, source).completed());
  EXPECT_EQ(sent.size(), 3);
  EXPECT_EQ(sent.back(), "b");
}

TEST_F(Retries, AWriteThatHadAStandInFailsAgain) {
  const std::string start = "await mail.send('a').catch(() => mail.send('b'));";
  down = "a";
  const Outcome first = runtime.Run(start + "throw 1").get();
  down = "";
  EXPECT_TRUE(Retry(Retry(first, start + "throw 2"), start).completed());
  EXPECT_EQ(Value(sent), Json(R"(["b"])"));
}

TEST_F(Retries, ATimerKeepsItsLength) {
  const std::string start = R"(
    let is_late = false;
    setTimeout(() => is_late = true, 60_000);
    await tools.slow(20, 1);
    await mail.send('a');
    await tools.slow(20, 1);)";
  EXPECT_TRUE(
      Completes(Retry(runtime.Run(start + "throw 1").get(), start + "return is_late"), "false"));
}

TEST_F(Retries, AKeyThatCameFromAListIsTheSame) {
  const std::string start = "await kv.set('item/' + (await kv.list('item/')).length, 1);";
  EXPECT_TRUE(Completes(Retry(runtime.Run(start + "throw 1").get(), start + "return kv.list()"),
                        R"(["item/0"])"));
}

TEST_F(Retries, RefusesTheSameWriteWithOtherArgumentsEachTime) {
  Outcome outcome = runtime.Run("await mail.send('a'); throw 1").get();
  for (int i = 0; i < 2; ++i) {
    outcome = Retry(outcome, "await mail.send('A')");
    EXPECT_TRUE(Fails(outcome, code::kAlreadyDone, "with the same arguments"));
  }
  EXPECT_TRUE(Completes(Retry(outcome, "await mail.send('a'); return mail.send('A')"), "2"));
}

TEST_F(Retries, RemembersAcrossAPause) {
  const Outcome first = runtime.Run("await mail.send('a'); await mail.send('b'); throw 1").get();
  const Outcome paused =
      Retry(first, "await mail.send('a'); await mail.peek(); return mail.send('b')");
  EXPECT_TRUE(Throws([&] { Retry(paused, "1"); }, code::kRunBusy));
  EXPECT_TRUE(
      Completes(Runtime(Options()).Resume(CheckpointOf(paused), ApproveAll(paused)).get(), "2"));
  EXPECT_EQ(sent.size(), 2);
}

TEST_F(Retries, StartsNothingAfterAWriteInDoubtOrForAnotherOwner) {
  const Outcome unsure = runtime.Run("await mail.send('unsure')").get();
  EXPECT_TRUE(Throws([&] { Retry(unsure, "1"); }, code::kAlreadyDone, "mail.send"));
  EXPECT_TRUE(Throws([&] { Retry(runtime.Run("1", {.principal = "ann"}).get(), "1"); },
                     code::kInvalidOption));
  EXPECT_TRUE(
      Throws([&] { Retry(runtime.Run("1", {.scope = "acme"}).get(), "1"); }, code::kWrongScope));
}

}  // namespace
}  // namespace runsdk::test
