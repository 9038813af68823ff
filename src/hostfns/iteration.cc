#include "hostfns/iteration.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "hostfns/call_context.h"

namespace runsdk::internal {
namespace {

constexpr int64_t kBatchBytes = int64_t{1} << 20;
constexpr int64_t kBatchMs = 50;

bool IsLost(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const ScriptError& error) {
    return error.code() == code::kIteratorLost;
  } catch (...) {
    return false;
  }
}

ScriptError Lost(const CallContext& call) {
  return {code::kIteratorLost,
          "the loop over " + call.function() +
              " cannot go on, because its iterator has been closed meanwhile. " +
              (call.effect() == Effect::kRead
                   ? "The function has changed, so it is not started again"
                   : "It is not declared as a read, so it is not started again") +
              ". The loop has had only some of the items"};
}

ScriptError Changed(const std::string& function, const std::string& how) {
  return {code::kIteratorChanged,
          function + " was started again to continue the loop, but " + how +
              ". The loop has had only some of the items. Call the function again for its "
              "current items"};
}

void GiveBatch(const std::shared_ptr<CallContext>& call,
               const std::shared_ptr<Iteration>& iteration, const Callback<Value>& done) {
  iteration->NextBatch(call, [call, iteration, done](Result<Value> batch) {
    if (batch.ok()) call->SetIteration(iteration);
    done(std::move(batch));
  });
}

void RunFunction(const std::shared_ptr<CallContext>& call, const Value& args,
                 const IteratorStep* restart, const Iteration::Dispose& dispose,
                 const Callback<Value>& done) {
  const HostFunction& function = *call->facts().function;
  function.run(*call, args, [call, restart, dispose, done](Result<Value> result) {
    std::shared_ptr<ItemSource> source = call->TakeSource();
    if (!source && restart != nullptr && result.ok())
      return done(std::make_exception_ptr(Changed(call->function(), "it gave no iterator")));
    if (!source) return done(std::move(result));
    const auto iteration = std::make_shared<Iteration>(
        std::move(source), restart != nullptr ? restart->earlier : std::vector<Value>(), dispose);
    if (!result.ok()) return done(std::move(result));
    if (call->facts().function->options.synchronous)
      return done(std::make_exception_ptr(UndeliverableResult(
          code::kNotSerializable, "a synchronous function cannot give an iterator")));
    GiveBatch(call, iteration, done);
  });
}

}  // namespace

bool DeclaresIterator(const HostFunction& function) {
  // This is asked of every function for each run, so a large schema must not be read through.
  return function.result_schema.text().starts_with(R"({"x-runsdk":"AsyncIterable")");
}

Iteration::Iteration(std::shared_ptr<ItemSource> source, const std::vector<Value>& earlier,
                     Dispose dispose)
    : source_(std::move(source)), dispose_(std::move(dispose)) {
  for (const Value& batch : earlier)
    batch.ForEachElement([&](const Value& item) { to_skip_.push_back(item); });
}

Iteration::~Iteration() {
  if (source_) dispose_(std::move(source_));
}

// A write is pulled one item at a time, so that leaving the loop stops it. Work between batches
// would overlap with the other calls of a group.
ItemSource::Wanted Iteration::WantedBy(const CallContext& call) const {
  const FunctionOptions& options = call.facts().function->options;
  return {.items = call.effect() == Effect::kRead ? options.batch_size : 1,
          .bytes = std::min(kBatchBytes, call.limits().value_bytes / 2),
          .ms = kBatchMs,
          .may_work_ahead = options.group.empty() && to_skip_.empty()};
}

// A source that answers at once is pulled in a loop, and not by recursion, since a restart may have
// thousands of batches to skip.
void Iteration::NextBatch(const std::shared_ptr<CallContext>& call, const Callback<Value>& done) {
  while (source_ && ahead_.empty()) {
    if (call->cancelled() || call->suspension())
      return done(std::make_exception_ptr(Error(code::kCancelled, "the call was stopped")));
    // Whichever comes second, the answer or the return of Pull, goes on.
    const auto one_is_through = std::make_shared<std::atomic<bool>>(false);
    const auto answered = [self = shared_from_this(), call, done,
                           one_is_through](Result<ItemSource::Batch> batch) {
      try {
        self->Absorb(std::move(batch.value()), call->function());
        if (one_is_through->exchange(true)) self->NextBatch(call, done);
      } catch (...) {
        done(std::current_exception());
      }
    };
    // The answer may drop `source_`.
    std::shared_ptr<ItemSource>(source_)->Pull(*call, WantedBy(*call), answered);
    if (!one_is_through->exchange(true)) return;
  }
  done(TakeBatch(WantedBy(*call)));
}

void Iteration::Absorb(ItemSource::Batch batch, const std::string& function) {
  if (batch.done) source_ = nullptr;
  for (Value& item : batch.items) {
    if (to_skip_.empty()) {
      ahead_.push_back(std::move(item));
      continue;
    }
    ++position_;
    if (item != to_skip_.front())
      throw Changed(function, "its item " + std::to_string(position_) + " differs from before");
    to_skip_.pop_front();
  }
  if (batch.done && !to_skip_.empty()) throw Changed(function, "it has fewer items than before");
}

Value Iteration::TakeBatch(const ItemSource::Wanted& wanted) {
  ValueWriter out;
  out.BeginArray();
  for (int64_t count = 0, bytes = 0; !ahead_.empty() && count < wanted.items; ++count) {
    bytes += std::ssize(ahead_.front().text()) + 1;
    if (count > 0 && bytes > wanted.bytes) break;
    out.Append(ahead_.front());
    ahead_.pop_front();
    ++position_;
  }
  return out.EndArray().Finish();
}

void Iteration::Close(const Callback<Value>& done) {
  ahead_.clear();
  const std::shared_ptr<ItemSource> source = std::move(source_);
  if (!source) return done(Value());
  source->Close([source, done](Result<Value> closed) { done(closed.ok() ? Value() : closed); });
}

void CarryOut(const std::shared_ptr<CallContext>& call, const Value& args,
              const Iteration::Dispose& dispose, const Callback<Value>& done) {
  const std::optional<IteratorStep>& step = call->facts().iterator;
  if (!step) return RunFunction(call, args, nullptr, dispose, done);
  const std::shared_ptr<Iteration> open = call->TakeIteration();
  if (step->closes) return open ? open->Close(done) : done(Value());
  if (!open && step->needs_check) throw NotStarted();
  if (!open && !step->may_restart) throw Lost(*call);
  if (!open) return RunFunction(call, args, &*step, dispose, done);
  GiveBatch(call, open, [call, done](Result<Value> batch) {
    if (batch.ok() || !IsLost(batch.error())) return done(std::move(batch));
    // A call that did not start is made again, and then finds no open iterator.
    done(call->effect() == Effect::kRead ? std::make_exception_ptr(NotStarted())
                                         : std::make_exception_ptr(Lost(*call)));
  });
}

}  // namespace runsdk::internal
