#pragma once

// Driving stored runs. See docs/fleet.md.

#include <concepts>
#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>

#include "runsdk/errors.h"
#include "runsdk/export.h"
#include "runsdk/options.h"
#include "runsdk/runs.h"

namespace runsdk {

// The application's code, as a worker calls it. It starts on a pool thread, and so may block.
template <class Subject, class Answer = std::monostate>
class Handler {
 public:
  // May finish later, on any thread.
  using Step = std::function<void(const Subject&, Callback<Answer>)>;

  Handler() = default;

  template <std::invocable<const Subject&> Callable>
  Handler(Callable callable)
      : step_(
            [callable = std::move(callable)](const Subject& subject, const Callback<Answer>& done) {
              if constexpr (std::is_same_v<Answer, std::monostate>) {
                callable(subject);
                done(Answer());
              } else {
                done(Answer(callable(subject)));
              }
            }) {}

  static Handler Async(Step step) {
    Handler handler;
    handler.step_ = std::move(step);
    return handler;
  }

  explicit operator bool() const { return static_cast<bool>(step_); }
  const Step& step() const { return step_; }

 private:
  Step step_;
};

// All of it is optional.
struct WorkOptions {
  // Gives the context and the functions for the next attempt of a run. Its scope is filled in.
  Handler<RunInfo, ResumeOptions> prepare{};
  // In place of `prepare`: calls Resume itself, to wrap the attempt in something.
  Handler<RunInfo, Outcome> resume{};
  // These two are called at least once, in one of the workers that have them: for each request
  // that still waits, and for each run that ends or is set aside. If one throws, it is called
  // again.
  Handler<Request> on_request{};
  Handler<Outcome> on_outcome{};
  // Hears of what will be tried again. The id is empty if it is about no one run. It is called on
  // the runtime's loop, so it must not block. What it throws is ignored.
  std::function<void(const std::string& run_id, const Failure&)> on_error{};
  // How many attempts it has under way at once, and as many calls of each handler. With 0 it
  // only tells.
  int concurrency = 16;
  // A handler that has not answered by then counts as failed, unless its attempt is under way.
  int64_t handler_timeout_ms = 60'000;
  // How often it looks for what nobody announced, and at least once in each lease. On SQLite that
  // is all from other processes.
  int64_t poll_ms = 250;
  // It then takes nothing more, and ends when what it has taken has.
  std::stop_token stop{};
};

struct RUNSDK_EXPORT WorkReport {
  // How many attempts came to a pause or an end.
  int64_t resumed = 0;
  // How many requests and outcomes it told of.
  int64_t told = 0;
  // How many runs it removed, for their age.
  int64_t pruned = 0;
  // How often it had something for `on_error`.
  int64_t errors = 0;
};
RUNSDK_STRUCT(WorkReport, resumed, told, pruned, errors)

}  // namespace runsdk
