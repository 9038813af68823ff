#pragma once

// Reads the items of a function that iterates. Each batch is the result of one call.

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "runsdk/function.h"
#include "runsdk/iterator.h"

namespace runsdk::internal {

class CallContext;

// Whether the function's result is declared as an AsyncIterable. Any function may give an iterator.
bool DeclaresIterator(const HostFunction& function);

// A started iterator. One call at a time may use it, on any thread. If it is destroyed before its
// items have ended, it hands its source to `dispose`.
class Iteration : public std::enable_shared_from_this<Iteration> {
 public:
  using Dispose = std::function<void(std::shared_ptr<ItemSource>)>;

  // `earlier` has the batches that the script got from an earlier start of the same function. Their
  // items are compared with the source's first items, and skipped.
  Iteration(std::shared_ptr<ItemSource> source, const std::vector<Value>& earlier, Dispose dispose);
  ~Iteration();
  Iteration(const Iteration&) = delete;
  Iteration& operator=(const Iteration&) = delete;

  // Gives the array of the next items.
  void NextBatch(const std::shared_ptr<CallContext>& call, const Callback<Value>& done);
  void Close(const Callback<Value>& done);

  bool has_more() const { return source_ != nullptr || !ahead_.empty(); }
  // How many items have been given to the script.
  int64_t position() const { return position_; }

 private:
  ItemSource::Wanted WantedBy(const CallContext& call) const;
  void Absorb(ItemSource::Batch batch, const std::string& function);
  Value TakeBatch(const ItemSource::Wanted& wanted);

  // Null once it has ended.
  std::shared_ptr<ItemSource> source_;
  Dispose dispose_;
  std::deque<Value> to_skip_;
  std::deque<Value> ahead_;
  int64_t position_ = 0;
};

// What a call has to do if it continues an iterator.
struct IteratorStep {
  bool closes = false;
  // The idempotency key of the call that started the iterator.
  std::string key{};
  // If the call was given no open iteration: whether the function may be started again, and the
  // batches so far.
  bool may_restart = false;
  // The iterator was closed after the call had been spared its check, which a restart needs.
  bool needs_check = false;
  std::vector<Value> earlier{};
};

// Carries out a call: runs its function, or takes a step of an iterator. If the value is a batch,
// the call has the iteration afterwards.
void CarryOut(const std::shared_ptr<CallContext>& call, const Value& args,
              const Iteration::Dispose& dispose, const Callback<Value>& done);

}  // namespace runsdk::internal
