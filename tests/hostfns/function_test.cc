#include <sys/socket.h>
#include <unistd.h>

#include <mutex>
#include <set>
#include <thread>

#include "support/harness.h"

namespace runsdk::test {
namespace {

enum class Speed : uint8_t { kPost, kCourier };
RUNSDK_ENUM(Speed, "post", "courier")

struct Parcel {
  std::string to;
  std::optional<Speed> speed;
  std::vector<Parcel> inside;
};
RUNSDK_STRUCT(Parcel, to, speed, inside)

std::string Caught(const std::string& call) {
  return "try { await " + call + "; } catch (e) { return [e.code, e.message]; }";
}

FunctionSet Shipping() {
  FunctionSet functions;
  functions.Add("shop.ship",
                {.description = "Sends it. */ Really.\nTwice.",
                 .approval = kNever,
                 .parameters = {"parcel", "copies"}},
                [](const Parcel& parcel, std::optional<int> copies) {
                  return parcel.to + std::to_string(copies.value_or(1));
                });
  functions.Add("shop.labels.get-one", {.approval = kAlways, .parameters = {"class"}},
                [](Time, const Bytes& bytes) { return bytes; });
  functions.Add("shop.new", [](const std::map<std::string, std::vector<std::optional<bool>>>&) {});
  functions.Add("count",
                [](const Arguments& all) { return all.list.As<std::vector<Value>>().size(); });
  return functions;
}

struct ParcelFilter {
  std::optional<int> limit;
};
RUNSDK_STRUCT(ParcelFilter, limit)

TEST(Functions, AStructWhoseMembersAreAllOptionalMayBeLeftOut) {
  FunctionSet functions;
  functions.Add("list", {.parameters = {"filter"}},
                [](const ParcelFilter& filter) { return filter.limit.value_or(5); });
  Runtime runtime({.functions = functions});
  EXPECT_EQ(runtime.Run("return list()").get().value, Value(5));
  EXPECT_NE(runtime.Types().find("list(filter?: "), std::string::npos);
}

TEST(Functions, TheSignatureChecksTheArguments) {
  Runtime runtime({.functions = Shipping()});
  EXPECT_TRUE(Completes(
      runtime.Run("return [await shop.ship({ to: 'A', inside: [] }), await count(1, 2, 3)]").get(),
      R"(["A1",3])"));
  for (const auto& [arguments, problem] : std::map<std::string, std::string>{
           {"", "parcel: expected an object, got nothing"},
           {"{ to: 'A', inside: [{ to: 1 }] }",
            "parcel.inside[0].to: expected a string, got a number"},
           {"{ to: 'A', inside: [], sped: 'post' }", "parcel.sped: no such field"},
           {"{ to: 'A', inside: [] }, '2'", "copies: expected an integer, got a string"},
           {"{ to: 'A', inside: [] }, 1, 2", "too many arguments: it takes 2"},
           {"((p) => (p.inside = [p], p))({ to: 'A' })", "refers to itself"}}) {
    const Outcome outcome = runtime.Run("await shop.ship(" + arguments + ")").get();
    EXPECT_TRUE(Fails(outcome, code::kInvalidArguments, problem));
    EXPECT_TRUE(Contains(outcome.error.message, "Expected shop.ship(parcel: {"));
    EXPECT_EQ(Statuses(outcome), "failed");
  }
}

TEST(Functions, TheSignatureGivesDeclarationsThatTscAccepts) {
  const std::string types = Runtime({.functions = Shipping()}).Types();
  EXPECT_EQ(types, R"ts(declare const input: any;
declare function count(...args: unknown[]): Promise<number>;
declare const shop: {
  labels: {
    /** May need approval. */
    get_one(arg1: Date, arg2: Uint8Array): Promise<Uint8Array>;
    "get-one": typeof shop.labels.get_one;
  };
  "new"(arg1: { [key: string]: (boolean | null)[] }): Promise<void>;
  /** Sends it. *\/ Really.
   * Twice. */
  ship(parcel: { to: string; speed?: "post" | "courier" | null; inside: unknown[] }, copies?: number | null): Promise<string>;
};
)ts");

  const Scratch scratch;
  scratch.Write("use.ts",
                types +
                    "const id: Promise<string> = shop.ship({ to: 'A', inside: [] });\n"
                    "// @ts-expect-error\nshop.ship({ to: 'A', inside: [], speed: 'owl' });\n");
  const std::string compiler = RUNSDK_SOURCE_DIR "/node_modules/typescript/bin/tsc";
  const Exit tsc = Execute(
      {.arguments = {RUNSDK_NODE, compiler, "--strict", "--noEmit", "--lib", "es2022", "use.ts"},
       .directory = scratch.path()});
  EXPECT_EQ(tsc.status, 0) << tsc.out;
}

TEST(Functions, BadNamesAreRefused) {
  for (const char* name :
       {"", "a.", ".a", "a..b", "1a", "a b", "shop.labels.get_one", "console.log", "input", "class",
        "a.then", "a.__proto__", "shop", "shop.ship", "shop.ship.fast", "shop.labels"}) {
    EXPECT_TRUE(Throws([&] { Shipping().Add(name, [] {}); }, code::kInvalidOption)) << name;
  }
  Runtime runtime({.functions = Shipping()});
  EXPECT_TRUE(Throws([&] { runtime.Run("", {.globals = Json(R"({"shop":1})")}).get(); },
                     code::kInvalidOption, "hide"));
}

TEST(Functions, OnlyAScriptErrorShowsItsText) {
  Runtime runtime({.functions = Tools().functions, .keys = {TestKey()}});
  runtime.Add("open", [] { throw ScriptError("NO_SUCH_ORDER", "try orders.list"); });
  runtime.Add("odd", [] { throw 42; });
  EXPECT_TRUE(
      Completes(runtime.Run(Caught("open()")).get(), R"(["NO_SUCH_ORDER","try orders.list"])"));
  EXPECT_TRUE(Fails(runtime.Run("await open()").get(), "NO_SUCH_ORDER"));
  EXPECT_TRUE(Fails(runtime.Run("await odd()").get(), code::kHostError));

  const Outcome outcome = runtime.Run("await tools.fail('pass' + 'word')").get();
  EXPECT_TRUE(Fails(outcome, code::kHostError));
  EXPECT_FALSE(Contains(outcome.error.message + outcome.error.stack, "password"));
  EXPECT_EQ(outcome.error.cause, outcome.calls.at(0).error.value().cause);
  EXPECT_THROW(std::rethrow_exception(outcome.error.cause), std::runtime_error);
}

TEST(Functions, AWriteWhoseResultCannotCrossFailsTheRun) {
  Runtime runtime({.limits = {.value_bytes = 100}});
  std::atomic<int> writes = 0;
  runtime.Add("large", [&] { return std::string(static_cast<size_t>(++writes) * 200, 'x'); });
  runtime.Add("broken", [] { return std::vector<std::string>{"\xFF"}; });
  runtime.Add("read", {.effect = Effect::kRead}, [] { return std::string(200, 'x'); });

  const Outcome outcome = runtime.Run("for (;;) await large().catch(() => {})").get();
  EXPECT_TRUE(Fails(outcome, code::kSizeLimit, "did take effect"));
  EXPECT_EQ(Statuses(outcome), "succeeded");
  EXPECT_EQ(writes, 1);
  EXPECT_TRUE(Fails(runtime.Run(Caught("broken()")).get(), code::kNotSerializable, "result[0]"));
  EXPECT_TRUE(
      Completes(runtime.Run("return read().catch((e) => e.code)").get(), R"("SIZE_LIMIT")"));
}

TEST(Functions, KnowWhoCallsAndWithWhichKey) {
  Runtime runtime;
  runtime.Add("who", [](Call& call) {
    return Value::Array({call.principal(), call.scope(), call.metadata(),
                         std::any_cast<int>(call.context()), call.function(), call.index()});
  });
  runtime.Add("key", [](Call& call) { return call.idempotency_key(); });
  EXPECT_TRUE(
      Completes(runtime
                    .Run("return who()",
                         {.principal = "user:17", .scope = "acme", .metadata = "m", .context = 5})
                    .get(),
                R"(["user:17","acme","m",5,"who",0])"));
  std::set<std::string> keys;
  for (int run = 0; run < 2; ++run) {
    for (const auto& key : runtime.Run("return Promise.all([key(), key()])")
                               .get()
                               .value.As<std::vector<std::string>>())
      keys.insert(key);
  }
  EXPECT_EQ(keys.size(), 4U);
}

TEST(Functions, ARunCanAddAndNarrowThem) {
  Runtime runtime({.functions = Tools().functions});
  const FunctionSet mine = FunctionSet().Add("my.name", [] { return "mine"; });
  const std::string list =
      "return [globalThis.tools, globalThis.my].map((space) => Object.keys(space ?? {}).join())";
  EXPECT_TRUE(Completes(
      runtime.Run(list, {.functions = mine, .allow = {{"tools.echo", "my.*", "tool.*"}}}).get(),
      R"(["echo","name"])"));
  EXPECT_TRUE(
      Completes(runtime.Run(list, {.allow = std::vector<std::string>()}).get(), R"(["",""])"));
  EXPECT_TRUE(Completes(runtime.Run(list).get(), R"(["count,echo,fail,gate,slow",""])"));
  EXPECT_TRUE(Throws([&] { runtime.Run("", {.functions = Tools().functions}).get(); },
                     code::kInvalidOption, "already"));
}

TEST(Functions, RunAtOnceUpToTheLimit) {
  Runtime runtime;
  std::atomic<int> now = 0;
  std::atomic<int> most = 0;
  const Latch full;
  runtime.Add("block", [&] {
    const int count = ++now;
    for (int seen = most; seen < count && !most.compare_exchange_weak(seen, count);) {
    }
    if (count == 5) full.Open();
    full.Wait();
    --now;
  });
  EXPECT_TRUE(runtime
                  .Run("await Promise.all(Array.from({ length: 40 }, () => block()))",
                       {.limits = {.concurrent_calls = 5}})
                  .get()
                  .completed());
  EXPECT_EQ(most, 5);
}

TEST(Functions, LargeArgumentsAreCheckedAndJudgedWithoutHoldingUpOtherRuns) {
  std::optional<Runtime> runtime;
  // On the loop, this would throw instead.
  const auto others_run = [&] { return runtime->Run("return 1").get().completed(); };
  runtime.emplace(RuntimeOptions{.policy = [&](const Arguments&) { return !others_run(); }});
  runtime->Add("take",
               HostFunction{.check =
                                [&](const CallInfo&, const Value&, const Callback<Value>& done) {
                                  done(Value::Array({others_run(), std::string(20'000, 'x')}));
                                },
                            .run = [](Call&, const Value& args,
                                      const Callback<Value>& done) { done(args[0]); }});
  EXPECT_TRUE(Completes(runtime
                            ->Run("const a = []; return Promise.all([take('x'.repeat(2e4)), "
                                  "take(Array(9)), take([a, a])])")
                            .get(),
                        "[true,true,true]"));
}

TEST(Functions, OfAGroupRunOneAtATime) {
  Runtime runtime;
  std::atomic<int> inside = 0;
  const auto use = [&](Call& call) {
    const bool alone = ++inside == 1;
    call.Sleep(std::chrono::milliseconds(1));
    --inside;
    return alone;
  };
  runtime.Add("db.a", {.group = "db"}, use)
      .Add("db.b", {.execution = Execution::kFiber, .group = "db"}, use);
  const std::string source =
      "return (await Promise.all([db.a, db.b, db.a, db.b, db.a].map((f) => f()))).every(Boolean)";
  auto other = runtime.Run(source);
  EXPECT_TRUE(Completes(runtime.Run(source).get(), "true"));
  EXPECT_TRUE(Completes(other.get(), "true"));
}

TEST(Fibers, ThousandsWaitAtOnceWithoutThreads) {
  static constexpr size_t kFibers = 3000;
  Runtime runtime({.limits = {.concurrent_calls = kFibers}});
  std::vector<Callback<Value>> waiting;
  size_t threads = 0;
  runtime.Add("meet", {.execution = Execution::kFiber}, [&](Call& call, int n) {
    const Value bonus = call.Await([&](Callback<Value> done) {
      waiting.push_back(std::move(done));
      if (waiting.size() < kFibers) return;
      threads = CountOwn("task");
      for (const auto& wake : waiting) wake(Value(1));
    });
    return n + bonus.As<int>();
  });
  const size_t before = CountOwn("task");
  EXPECT_TRUE(Completes(runtime
                            .Run("return (await Promise.all(Array.from({ length: 3000 }, (_, i) => "
                                 "meet(i)))).every((n, i) => n === i + 1)")
                            .get(),
                        "true"));
  EXPECT_EQ(threads, before);
}

TEST(Fibers, KeepTheirOwnExceptionsAcrossAWait) {
  Runtime runtime;
  runtime.Add("late", {.execution = Execution::kFiber}, [](Call& call, int millis) {
    try {
      throw ScriptError("E" + std::to_string(millis), "");
    } catch (...) {
      call.Sleep(std::chrono::milliseconds(millis));
      throw;
    }
  });
  EXPECT_TRUE(Completes(
      runtime.Run("return Promise.all([1, 10, 5].map((ms) => late(ms).catch((e) => e.code)))")
          .get(),
      R"(["E1","E10","E5"])"));
}

class Waiting : public testing::TestWithParam<Execution> {};
INSTANTIATE_TEST_SUITE_P(Functions, Waiting, testing::Values(Execution::kThread, Execution::kFiber),
                         [](const auto& one) {
                           return one.param == Execution::kFiber ? "Fiber" : "Thread";
                         });

TEST_P(Waiting, ForADescriptor) {
  std::array<int, 2> ends{};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), 0);
  Runtime runtime;
  runtime.Add("receive", {.execution = GetParam()}, [&](Call& call) {
    char byte = 0;
    call.WaitReadable(ends[0]);
    return read(ends[0], &byte, 1) == 1 ? std::string(1, byte) : "nothing";
  });
  runtime.Add("send", {.execution = GetParam()}, [&](Call& call) {
    call.Sleep(std::chrono::milliseconds(5));
    call.WaitWritable(ends[1]);
    return write(ends[1], "x", 1);
  });
  EXPECT_TRUE(
      Completes(runtime.Run("return Promise.all([receive(), send()])").get(), R"(["x",1])"));
  for (const int end : ends) close(end);
}

TEST_P(Waiting, EndsWhenTheRunIsCancelled) {
  Runtime runtime({.grace_ms = 60'000});
  std::stop_source stop;
  std::string seen;
  runtime.Add("sleep", {.execution = GetParam()}, [&](Call& call) {
    stop.request_stop();
    try {
      call.Sleep(std::chrono::hours(1));
    } catch (const Error& error) {
      seen = error.code() + (call.cancelled() ? " and told" : "");
    }
  });
  EXPECT_TRUE(
      Fails(runtime.Run("await sleep()", {.stop = stop.get_token()}).get(), code::kCancelled));
  EXPECT_EQ(seen, "CANCELLED and told");
}

TEST(Callbacks, FinishOnceWhateverTheyDo) {
  Runtime runtime({.keys = {TestKey()}});
  std::jthread other;
  const auto add = [&](const char* name, const std::function<void(const Callback<Value>&)>& body) {
    runtime.Add(name, HostFunction{.options = {.execution = Execution::kCallback},
                                   .run = [body](Call&, const Value&, const Callback<Value>& done) {
                                     body(done);
                                   }});
  };
  add("later",
      [&](const Callback<Value>& done) { other = std::jthread([done] { done(Value(1)); }); });
  add("twice", [](const Callback<Value>& done) {
    done(Value(2));
    done(Value(3));
    throw std::runtime_error("and more");
  });
  add("never", [](const Callback<Value>&) {});
  EXPECT_TRUE(Completes(runtime.Run("return [await later(), await twice()]").get(), "[1,2]"));
  EXPECT_EQ(runtime.Run("await never()").get().requests.at(0).kind, RequestKind::kUnknownOutcome);
}

}  // namespace
}  // namespace runsdk::test
