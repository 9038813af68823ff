#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "runsdk/work.h"
#include "runtime/runner.h"

namespace runsdk::internal {

// One call of Work or Tick. It lives on the loop. Shared only so that a handler that answers after
// its end can tell that it is gone.
class Worker final : public std::enable_shared_from_this<Worker> {
 public:
  struct Job {
    WorkOptions options;
    // One round, and no more.
    bool once = false;
    // It may let go of the worker.
    Callback<WorkReport> done;
  };

  Worker(Services& services, Runner& runner, Job job);

  void Start();
  // Something may have fallen due.
  void Look();
  // As WorkOptions::stop.
  void Stop();
  // Ends at once, and gives back the runs that have had no attempt yet.
  void Abandon();

 private:
  // A round goes through the first three, each until nothing is left of it.
  enum class Phase : uint8_t { kResuming, kTelling, kPruning, kAllAtOnce, kStopping };

  WorkerCapacity Room() const;
  void OnTaken(Result<ReservedWork> taken);
  void Prune();
  void FinishIfIdle();

  void Prepare(const Reservation& run);
  void Resume(const Reservation& run, ResumeOptions options);
  void OnResumed(const Reservation& run, Result<Outcome> outcome);
  void GiveBack(const Reservation& run, const Failure& why);

  template <class Subject>
  void Tell(const NoticeRow& notice, const Handler<Subject>& handler,
            std::function<std::optional<Subject>(Stored&)> read);
  void Settle(const NoticeRow& notice, bool told);

  template <class Subject, class Answer>
  void Call(const Handler<Subject, Answer>& handler, Subject subject, Callback<Answer> done);
  // A callback that calls `event` with this worker, unless it has ended.
  template <class Event>
  auto Bind(Event event);
  void Complain(const std::string& run_id, const Failure& failure);

  Services& services_;
  Runner& runner_;
  Job job_;
  Phase phase_;
  // A round takes only what was due when its phase began.
  Millis phase_began_;
  std::map<std::string, Reservation> runs_;
  // Whether each is of a request.
  std::map<std::string, bool> notices_;
  WorkReport report_;
  // What ended a round early.
  std::exception_ptr error_;
  // Of the handlers that have been called.
  std::list<std::optional<Timer>> timeouts_;
  Timer poll_;
  Timer prune_;
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
  bool taking_ = false;
  bool look_again_ = false;
  bool pruning_ = false;
};

}  // namespace runsdk::internal
