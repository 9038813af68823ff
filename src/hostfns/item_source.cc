// The ItemSource behind Iterator, which makes batches from a C++ callable.

#include <chrono>
#include <exception>
#include <utility>

#include "runsdk/iterator.h"

namespace runsdk::detail {
namespace {

class CallableSource final : public ItemSource {
 public:
  explicit CallableSource(std::function<std::optional<Value>(Call&)> next)
      : next_(std::move(next)) {}

  void Pull(Call& call, const Wanted& wanted, Callback<Batch> done) override {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(wanted.ms);
    Batch batch;
    for (int64_t bytes = 0; !error_ && !batch.done;) {
      try {
        if (std::optional<Value> item = next_(call)) {
          bytes += std::ssize(item->text());
          batch.items.push_back(std::move(*item));
        } else {
          batch.done = true;
          next_ = nullptr;
        }
      } catch (...) {
        error_ = std::current_exception();
      }
      if (std::ssize(batch.items) >= wanted.items || bytes >= wanted.bytes || call.cancelled() ||
          std::chrono::steady_clock::now() >= deadline)
        break;
    }
    // The script gets the items before an error first, and the error with its next batch.
    if (error_ && batch.items.empty()) return done(error_);
    done(std::move(batch));
  }

  void Close(Callback<Value> done) override {
    next_ = nullptr;
    done(Value());
  }

 private:
  std::function<std::optional<Value>(Call&)> next_;
  std::exception_ptr error_;
};

}  // namespace

std::shared_ptr<ItemSource> MakeItemSource(std::function<std::optional<Value>(Call&)> next) {
  return std::make_shared<CallableSource>(std::move(next));
}

}  // namespace runsdk::detail
