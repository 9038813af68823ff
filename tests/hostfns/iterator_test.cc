#include <ranges>

#include "support/harness.h"

namespace runsdk::test {
namespace {

TEST(Iterators, GiveTheElementsOfARangeInBatches) {
  Runtime runtime;
  runtime.Add("numbers", {.effect = Effect::kRead},
              [](int count) { return Iterator<int>(std::views::iota(0, count)); });
  runtime.Add("words", [] { return Iterator<std::string>(std::vector<std::string>{"a", "b"}); });
  EXPECT_TRUE(Contains(runtime.Types(), "): AsyncIterable<number>;"));
  const Outcome outcome =
      runtime.Run("let sum = 0; for await (const n of numbers(100000)) sum += n; return sum").get();
  EXPECT_TRUE(Completes(outcome, "4999950000"));
  EXPECT_LT(outcome.calls.size(), 1000);
  EXPECT_TRUE(Completes(runtime.Run("Array.fromAsync(words())").get(), R"(["a","b"])"));
}

TEST(Iterators, AWriteStopsAndIsDestroyedWhenItsLoopIsLeft) {
  for (const Execution execution : {Execution::kThread, Execution::kFiber, Execution::kCallback}) {
    const auto sent = std::make_shared<int>(0);
    Runtime runtime;
    runtime.Add("send", {.execution = execution}, [&] {
      return Iterator<int>([sent](Call& call) {
        call.AddLabel("sent");
        return std::optional(++*sent);
      });
    });
    runtime.Add("holders", [&] { return sent.use_count(); });
    const Outcome outcome =
        runtime.Run("for await (const n of send()) if (n === 3) break; return holders()").get();
    EXPECT_TRUE(Completes(outcome, "1"));
    EXPECT_EQ(*sent, 3);
    EXPECT_EQ(outcome.labels, std::vector<std::string>{"sent"});
  }
}

TEST(Iterators, AReadGoesOnInAnotherRuntime) {
  RuntimeOptions options{.keys = {TestKey()}};
  options.functions.Add("confirm", {.approval = kAlways}, [] {});
  options.functions.Add("numbers", {.effect = Effect::kRead, .batch_size = 2}, [] {
    return Iterator<int>([n = 0]() mutable {
      if (n == 45) throw ScriptError("GONE", "the table is gone");
      return std::optional(n++);
    });
  });
  const Outcome paused = Runtime(options)
                             .Run(R"(let count = 0;
    try { for await (const n of numbers()) if (n !== count++ || n === 40) await confirm() }
    catch (error) { return [count, error.code] })")
                             .get();
  EXPECT_TRUE(Completes(Runtime(options).Resume(CheckpointOf(paused), ApproveAll(paused)).get(),
                        R"([45,"GONE"])"));
}

TEST(Iterators, AnItemInDoubtIsForAPersonAndTheWriteIsNotStartedAgain) {
  std::atomic<int> starts = 0;
  Runtime runtime({.keys = {TestKey()}});
  runtime.Add("pay", [&] {
    ++starts;
    return Iterator<int>([n = 0]() mutable {
      if (n == 1) throw OutcomeUnknown("the line went dead");
      return std::optional(n++);
    });
  });
  const Outcome paused = runtime
                             .Run(R"(const seen = [];
    try { for await (const n of pay()) seen.push(n) } catch (error) { seen.push(error.code) }
    return seen)")
                             .get();
  ASSERT_EQ(paused.requests.size(), 1);
  const Request& request = paused.requests[0];
  EXPECT_EQ(request.kind, RequestKind::kUnknownOutcome);
  EXPECT_TRUE(Completes(runtime.Resume(CheckpointOf(paused), {request.Succeeded("ann", 1)}).get(),
                        R"([0,1,"ITERATOR_LOST"])"));
  EXPECT_TRUE(Completes(runtime.Resume(CheckpointOf(paused), {request.Retry("ann")}).get(),
                        R"([0,"ITERATOR_LOST"])"));
  EXPECT_EQ(starts, 1);
}

TEST(Blobs, CrossWithTheirTypeAndNameAndReachTheModel) {
  Runtime runtime;
  runtime.Add("rename", [](Blob blob) {
    blob.name = blob.name.value_or("none") + ".pdf";
    return blob;
  });
  EXPECT_TRUE(Contains(runtime.Types(), ": Blob): Promise<Blob>"));
  const Outcome outcome =
      runtime.Run("rename(new File(['%PDF-'], 'a', { type: 'application/pdf' }))").get();
  EXPECT_EQ(outcome.value.As<Blob>().name, "a.pdf");
  const std::vector<ContentBlock> blocks = outcome.ToModelContent();
  ASSERT_EQ(blocks.size(), 2);
  EXPECT_TRUE(Contains(blocks[0].text, "[attachment 1: a.pdf, application/pdf, 5 bytes]"));
  EXPECT_EQ(blocks[1].type, ContentBlock::Type::kFile);
  EXPECT_EQ(blocks[1].data, "JVBERi0=");
  for (const char* payload : {R"({"type":""})", R"({"type":1,"bytes":""})", R"("")",
                              R"({"type":"","bytes":{"$runsdk":"ArrayBuffer","value":""}})"}) {
    const std::string text = R"({"$runsdk":"blob","value":)" + std::string(payload) + "}";
    EXPECT_TRUE(Throws([&] { Json(text); }, code::kInvalidValue)) << text;
  }
}

}  // namespace
}  // namespace runsdk::test
