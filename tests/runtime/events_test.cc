#include "support/harness.h"

namespace runsdk::test {
namespace {

// As in "1 log, 2 call".
std::string Outline(const std::vector<Event>& events) {
  std::string text;
  for (const Event& event : events)
    text += (text.empty() ? "" : ", ") + std::to_string(event.number) + " " +
            std::string(NameOf(event.kind));
  return text;
}

std::function<void(const Event&)> Into(std::vector<Event>& events) {
  return [&events](const Event& event) { events.push_back(event); };
}

class Events : public testing::Test {
 protected:
  RuntimeOptions Options() const {
    return {.functions = tools.functions, .store = store, .keys = StoreKeys()};
  }

  Tools tools;
  Scratch scratch;
  std::string store = NewStore(scratch);
};

TEST_F(Events, TheStoreGivesWhatWasHeardLiveHoweverCallsAndLogsInterleave) {
  Runtime runtime(Options());
  std::vector<Event> live;
  const Outcome paused = runtime
                             .Run(
                                 "await Promise.all(Array.from({ length: 30 }, async (_, i) => {\n"
                                 "  await (i % 3 ? tools.slow(i % 7, i) : tools.count());\n"
                                 "  for (let n = 0; n < 20; n++) console.log(i, n);\n"
                                 "  if (i % 10 === 0) await tools.gate(i);\n"
                                 "}))",
                                 {.on_event = Into(live)})
                             .get();
  runtime.Resume(CheckpointOf(paused), ApproveAll(paused), {.on_event = Into(live)}).get();
  std::vector<Event> stored;
  EXPECT_TRUE(
      Runtime(Options()).Watch(paused.run_id, {.on_event = Into(stored)}).get().completed());
  ASSERT_EQ(live.size(), (30 * 22) + (3 * 3));
  ASSERT_EQ(stored.size(), live.size());
  for (size_t i = 0; i < live.size(); ++i) {
    EXPECT_EQ(live[i].number, i + 1);
    EXPECT_EQ(stored[i].ToValue(), live[i].ToValue());
  }
}

TEST_F(Events, AnotherProcessHearsOfATurnThatIsStillGoingOn) {
  Runtime runtime(Options());
  const Latch begun;
  const std::stop_source stop;
  auto running = runtime.Run("console.log('begun'); for (;;);",
                             {.on_event = OpenOnLog(begun), .stop = stop.get_token()});
  begun.Wait();
  Runtime elsewhere(Options());
  const auto cancel = [&](const Event&) { stop.request_stop(); };
  EXPECT_TRUE(Fails(elsewhere.Watch(runtime.Runs().get().at(0).run_id, {.on_event = cancel}).get(),
                    code::kCancelled));
  EXPECT_EQ(LogText(running.get()), "begun\n");
}

TEST_F(Events, NoNumberIsUsedAgainAfterAnAttemptWasLost) {
  const TestClock clock;
  RuntimeOptions options = Options();
  options.clock = clock.function();
  Runtime runtime(options);
  std::vector<Event> events;
  const Outcome paused =
      runtime.Run("await tools.gate(1); console.log(2)", {.on_event = Into(events)}).get();
  // As a process leaves it that resumed it, told of some events, and died before it saved any.
  Sql(store, "UPDATE runs SET fence = fence + 1, lease_until = 1, state = 'running'");
  runtime.Resume(CheckpointOf(paused), ApproveAll(paused), {.on_event = Into(events)}).get();
  EXPECT_EQ(Outline(events), "1 request, 2000000001 call, 2000000002 call, 2000000003 log");
  events.clear();
  runtime.Watch(paused.run_id, {.after = 7, .on_event = Into(events)}).get();
  EXPECT_EQ(Outline(events), "2000000001 call, 2000000002 call, 2000000003 log");
}

TEST_F(Events, AForkHasOnlyItsOwn) {
  Runtime runtime(Options());
  const Outcome fork =
      runtime.Fork(CheckpointOf(runtime.Run("console.log(1); await tools.gate(1)").get())).get();
  std::vector<Event> events;
  runtime.Watch(fork.run_id, {.on_event = Into(events)}).get();
  EXPECT_EQ(Outline(events), "1 request");
  EXPECT_EQ(events.at(0).request.id, fork.requests.at(0).id);
}

TEST_F(Events, ProgressIsScrubbedAndCannotFloodTheRun) {
  Runtime runtime(Options());
  runtime.Add("work", {.parameters = {"token"}, .secret = {"token"}},
              [](Call& call, const std::string& token) {
                for (int i = 0; i < 100'000; ++i)
                  call.Report({.done = 1.0 * i, .message = "using " + token});
              });
  std::vector<Event> events;
  const Outcome outcome =
      runtime.Run("await work('hunter2hunter2')", {.on_event = Into(events)}).get();
  EXPECT_TRUE(outcome.completed());
  EXPECT_GE(events.size(), 102);
  EXPECT_LT(events.size(), 1000);
  EXPECT_EQ(events.at(1).progress.message, "using [secret]");
}

}  // namespace
}  // namespace runsdk::test
