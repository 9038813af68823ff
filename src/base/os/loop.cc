#include "base/os/loop.h"

#include <uv.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>

namespace runsdk::internal {
namespace {

void Require(int status, const char* action) {
  if (status != 0) throw std::runtime_error(std::string(action) + ": " + uv_strerror(status));
}

// libuv needs a handle until its next round, which also keeps a running callback alive.
template <class Handle>
void CloseAndDelete(Handle* handle) {
  uv_close(reinterpret_cast<uv_handle_t*>(&handle->uv),
           [](uv_handle_t* closed) { delete static_cast<Handle*>(closed->data); });
}

// Inside Assist, which then sees to the jobs that this thread posts.
thread_local const Loop::Mailbox* assisted = nullptr;

}  // namespace

bool Loop::Mailbox::is_assisted() const { return assisted == this; }

void Loop::Mailbox::Assist(const Job& start, const std::function<bool()>& enough,
                           std::chrono::microseconds patience) {
  if (is_current() || assisted != nullptr) return start();
  std::exception_ptr thrown;
  // Gives true if it throws.
  const auto guarded = [&](const std::function<bool()>& action) {
    try {
      return action();
    } catch (...) {
      thrown = std::current_exception();
      return true;
    }
  };
  assisted = this;
  guarded([&] { return start(), false; });
  assisted = nullptr;
  if (const std::unique_lock turn(turn_, std::try_to_lock); turn && asleep_ != nullptr)
    asleep_->RunInPlace([&] { return thrown || guarded(enough); }, Clock::now() + patience);
  if (const std::scoped_lock lock(mutex_); wakeup_ != nullptr && !jobs_.empty())
    uv_async_send(wakeup_);
  if (thrown) std::rethrow_exception(thrown);
}

bool Loop::Mailbox::Post(Job job) {
  const std::scoped_lock lock(mutex_);
  if (wakeup_ == nullptr) return false;
  is_woken_ = is_woken_ && !jobs_.empty();
  jobs_.push_back(std::move(job));
  // The loop looks at its jobs before it sleeps, so its own thread need not wake it.
  if (!is_current() && !is_assisted() && !std::exchange(is_woken_, true)) uv_async_send(wakeup_);
  return true;
}

Loop::Loop()
    : loop_(std::make_unique<uv_loop_t>()),
      wakeup_(std::make_unique<uv_async_t>()),
      mailbox_(std::make_shared<Mailbox>()) {
  Require(uv_loop_init(loop_.get()), "cannot start the event loop");
  const int status = uv_async_init(loop_.get(), wakeup_.get(), nullptr);
  if (status != 0) uv_loop_close(loop_.get());
  Require(status, "cannot start the event loop");
  mailbox_->wakeup_ = wakeup_.get();
  if (!sleeper_.Make(descriptor())) {
    const int failure = -errno;
    Close();
    Require(failure, "cannot start the event loop");
  }
}

Loop::~Loop() { Close(); }

void Loop::Close() {
  std::vector<Job> dropped;
  {
    const std::scoped_lock lock(mailbox_->mutex_);
    mailbox_->wakeup_ = nullptr;
    dropped.swap(mailbox_->jobs_);
  }
  dropped.clear();
  uv_close(reinterpret_cast<uv_handle_t*>(wakeup_.get()), nullptr);
  uv_run(loop_.get(), UV_RUN_NOWAIT);
  uv_loop_close(loop_.get());
}

void Loop::RunJobs() {
  // Jobs that keep posting jobs must not shut out sockets and timers.
  static constexpr int kMaxRounds = 16;
  std::vector<Job> jobs;
  for (int round = 0;; ++round) {
    {
      const std::scoped_lock lock(mailbox_->mutex_);
      if (mailbox_->jobs_.empty()) return;
      if (round == kMaxRounds) return static_cast<void>(uv_async_send(wakeup_.get()));
      jobs.swap(mailbox_->jobs_);
    }
    for (Job& job : jobs) std::exchange(job, nullptr)();
    jobs.clear();
  }
}

bool Loop::has_jobs() const {
  const std::scoped_lock lock(mailbox_->mutex_);
  return !mailbox_->jobs_.empty();
}

void Loop::RunUntil(const std::function<bool()>& done) {
  std::unique_lock turn(mailbox_->turn_);
  done_ = &done;
  for (Poll(); !done(); Poll()) {
    if (uv_backend_timeout(loop_.get()) == 0) continue;
    WakeForTimers();
    mailbox_->asleep_ = this;
    turn.unlock();
    sleeper_.Sleep();
    turn.lock();
    mailbox_->asleep_ = nullptr;
  }
}

void Loop::RunInPlace(const std::function<bool()>& enough, Clock::time_point end) {
  sleeper_.WakeForEvents(false);
  // To sleep and be woken would take about as long as what it waits for.
  for (Poll(); !enough() && Clock::now() < end; Poll()) std::this_thread::yield();
  // What the last jobs have begun to watch, libuv takes up in its next round.
  if (uv_backend_timeout(loop_.get()) == 0) Poll();
  if (uv_backend_timeout(loop_.get()) == 0 || (*done_)()) uv_async_send(wakeup_.get());
  WakeForTimers();
  sleeper_.WakeForEvents(true);
}

void Loop::WakeForTimers() {
  if (const int due_ms = uv_backend_timeout(loop_.get()); due_ms >= 0)
    sleeper_.WakeIn(std::chrono::milliseconds(due_ms));
}

int Loop::descriptor() const { return uv_backend_fd(loop_.get()); }

int Loop::Poll() {
  mailbox_->runner_ = std::this_thread::get_id();
  RunJobs();
  uv_run(loop_.get(), UV_RUN_NOWAIT);
  RunJobs();
  mailbox_->runner_ = std::thread::id();
  return uv_backend_timeout(loop_.get());
}

struct Timer::Handle {
  uv_timer_t uv;
  std::function<void()> fire;
};

Timer::Timer(Loop& loop, std::function<void()> fire)
    : handle_(new Handle{.uv = {}, .fire = std::move(fire)}) {
  uv_timer_init(loop.loop_.get(), &handle_->uv);
  handle_->uv.data = handle_;
}

Timer::~Timer() { CloseAndDelete(handle_); }

void Timer::Start(int64_t delay_ms) {
  uv_update_time(handle_->uv.loop);
  uv_timer_start(
      &handle_->uv, [](uv_timer_t* timer) { static_cast<Handle*>(timer->data)->fire(); },
      static_cast<uint64_t>(std::max<int64_t>(delay_ms, 0)), 0);
}

void Timer::Stop() { uv_timer_stop(&handle_->uv); }

bool Timer::active() const {
  return uv_is_active(reinterpret_cast<const uv_handle_t*>(&handle_->uv)) != 0;
}

struct Watcher::Handle {
  uv_poll_t uv;
  std::function<void()> ready;
  int events;
};

Watcher::Watcher(Loop& loop, int descriptor, std::function<void()> ready) {
  auto handle = std::make_unique<Handle>(Handle{.uv = {}, .ready = std::move(ready), .events = 0});
  Require(uv_poll_init(loop.loop_.get(), &handle->uv, descriptor), "cannot watch the descriptor");
  handle_ = handle.release();
  handle_->uv.data = handle_;
}

Watcher::~Watcher() { CloseAndDelete(handle_); }

void Watcher::Watch(bool readable, bool writable) {
  const int events = (readable ? UV_READABLE : 0) | (writable ? UV_WRITABLE : 0);
  if (std::exchange(handle_->events, events) == events) return;
  uv_poll_start(&handle_->uv, events, [](uv_poll_t* poll, int status, int) {
    auto* handle = static_cast<Handle*>(poll->data);
    // After an error libuv stops watching.
    if (status != 0) handle->events = 0;
    handle->ready();
  });
}

}  // namespace runsdk::internal
