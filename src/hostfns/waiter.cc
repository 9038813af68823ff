#include "hostfns/waiter.h"

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <condition_variable>
#include <mutex>
#include <utility>
#include <vector>

#include "hostfns/stack_switch.h"

namespace runsdk::internal {
namespace {

// Only the pages that a fiber touches are real.
constexpr size_t kStackBytes = size_t{1} << 20;

// Keeps a few for the next fibers of its thread, since to map and unmap one costs more than a call.
class ReusedStack {
 public:
  static boost::context::stack_context allocate() {
    std::vector<boost::context::stack_context>& stacks = spares().stacks;
    if (stacks.empty()) return Source(kStackBytes).allocate();
    const boost::context::stack_context stack = stacks.back();
    stacks.pop_back();
    return stack;
  }

  static void deallocate(boost::context::stack_context& stack) {
    static constexpr size_t kMaxSpares = 4;
    std::vector<boost::context::stack_context>& stacks = spares().stacks;
    stacks.size() < kMaxSpares ? stacks.push_back(stack) : Source(kStackBytes).deallocate(stack);
  }

 private:
  using Source = boost::context::protected_fixedsize_stack;

  struct Spares {
    ~Spares() {
      for (auto& stack : std::exchange(stacks, {})) Source(kStackBytes).deallocate(stack);
    }
    std::vector<boost::context::stack_context> stacks;
  };

  static Spares& spares() {
    thread_local Spares spares;
    return spares;
  }
};

class ThreadWaiter : public Waiter {
 public:
  void Wait() override {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return std::exchange(woken_, false); });
  }

  void Wake() override {
    const std::scoped_lock lock(mutex_);
    woken_ = true;
    changed_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool woken_ = false;
};

class FiberWaiter : public Waiter, public std::enable_shared_from_this<FiberWaiter> {
 public:
  FiberWaiter(Loop& loop, std::function<void(std::shared_ptr<Waiter>)> body)
      : mailbox_(loop.mailbox()),
        stack_(ReusedStack::allocate()),
        switch_(stack_),
        fiber_(std::allocator_arg, boost::context::preallocated(stack_.sp, stack_.size, stack_),
               ReusedStack(), [this, body = std::move(body)](boost::context::fiber&& from) {
                 switch_.Arrive();
                 loop_ = std::move(from);
                 body(shared_from_this());
                 switch_.Leave();
                 return std::move(loop_);
               }) {}

  void Wait() override { Resume(loop_); }

  // A job runs only while no fiber does, so by then this one has reached its Wait.
  void Wake() override {
    mailbox_->Post([self = shared_from_this()] { self->Resume(self->fiber_); });
  }

 private:
  void Resume(boost::context::fiber& other) {
    switch_.Leave();
    other = std::move(other).resume();
    switch_.Arrive();
  }

  std::shared_ptr<Loop::Mailbox> mailbox_;
  boost::context::stack_context stack_;
  StackSwitch switch_;
  boost::context::fiber loop_;
  boost::context::fiber fiber_;
};

}  // namespace

std::shared_ptr<Waiter> NewThreadWaiter() { return std::make_shared<ThreadWaiter>(); }

void StartFiber(Loop& loop, std::function<void(std::shared_ptr<Waiter>)> body) {
  std::make_shared<FiberWaiter>(loop, std::move(body))->Wake();
}

}  // namespace runsdk::internal
