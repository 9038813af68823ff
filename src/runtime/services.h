#pragma once

#include <functional>
#include <future>
#include <memory>
#include <stop_token>
#include <utility>

#include "base/os/loop.h"
#include "base/os/thread_pool.h"
#include "checkpoint/keyring.h"
#include "hostfns/invoker.h"
#include "isolate/pool.h"
#include "runsdk/options.h"
#include "runtime/function_slot.h"
#include "runtime/meter.h"
#include "store/group_commit.h"
#include "store/stored.h"

namespace runsdk::internal {

// Returns the time by `clock`, or by the system clock if `clock` is empty.
Millis NowBy(const std::function<Time()>& clock);

// Throws INVALID_OPTION, naming the option, if `value` is below `min` or absurdly large.
void CheckRange(const char* name, int64_t value, int64_t min);

// The resources that all the attempts of one runtime share: the store, the task pool, the invoker
// and the thread pools. Except for the constants and Now, use them only on the loop.
class Services {
 public:
  // Throws as the constructor of Runtime does.
  Services(Loop& event_loop, RuntimeOptions given, const PolicySlot& slot,
           FunctionSlot& function_slot);

  Millis Now() const { return NowBy(options.clock); }

  // Runs `work` on the store's thread, and then `done` on the loop.
  template <class T>
  void UseStore(std::function<T(Stored&)> work, Callback<T> done) {
    Delegate<T>(
        store_thread_, [this, work = std::move(work)] { return work(RequireStore()); },
        std::move(done));
  }

  // Like UseStore, for short work that may share its transaction with other work.
  template <class T>
  void ShareStore(Store::Mode mode, std::function<T(Stored&)> work, Callback<T> done) {
    if (!has_store()) return UseStore(std::move(work), std::move(done));
    const auto result = std::make_shared<Result<T>>(std::exception_ptr());
    const auto attempt = [this, result, work = std::move(work)] {
      *result = Result<T>::Of([&] { return work(*stored_); });
    };
    // `done` is moved out on the loop, so that what it captures is destroyed there.
    const auto finish = [this, result, done = std::make_shared<Callback<T>>(std::move(done))](
                            std::exception_ptr error) {
      loop.Post([this, result, done, error] {
        --jobs_;
        std::exchange(*done, nullptr)(error ? Result<T>(error) : std::move(*result));
      });
    };
    GroupCommit& group = mode == Store::Mode::kRead ? reads_ : writes_;
    group.Add({.mode = mode, .work = attempt, .done = finish});
    store_thread_.Submit([this, &group] { group.CommitSome(stored_->vault); });
    ++jobs_;
    if (mode != Store::Mode::kRead) ++meter.counts.store_writes;
  }

  // Runs a chore: slow work that gets a background thread, so that it blocks neither the loop nor
  // the store. `done` runs on the loop.
  template <class T>
  void RunInBackground(std::function<T(Services&)> work, Callback<T> done) {
    Delegate<T>(chores_, [this, work = std::move(work)] { return work(*this); }, std::move(done));
  }
  // Like RunInBackground, but never queued behind ordinary chores, since a revocation must act at
  // once.
  template <class T>
  void RunUrgentChore(std::function<T(Services&)> work, Callback<T> done) {
    Delegate<T>(
        urgent_chores_, [this, work = std::move(work)] { return work(*this); }, std::move(done));
  }
  // Chores call these three. AwaitStore and CheckOpen throw RUNTIME_CLOSED after EndChores.
  template <class Work, class T = std::invoke_result_t<Work, Stored&>>
  T AwaitStore(const Work& work) {
    CheckOpen();
    const auto job =
        std::make_shared<std::packaged_task<T()>>([&] { return work(RequireStore()); });
    std::future<T> result = job->get_future();
    store_thread_.Submit([job] { (*job)(); });
    return result.get();
  }
  void CheckOpen() const;
  std::stop_token closing() const { return closing_.get_token(); }
  void EndChores() { closing_.request_stop(); }

  std::string ContinuationOf(const Journal& journal) const;
  Stats Measure() const;

  bool has_store() const { return stored_ != nullptr; }
  bool can_pause() const { return has_store() || !keys.empty(); }
  bool idle() const { return jobs_ == 0; }

  Loop& loop;
  const RuntimeOptions options;
  // The store's path, with symbolic links resolved. Empty unless the store is a file.
  const std::string store_file;
  const ResolvedLimits limits;
  const Keyring keys;
  // Null if there is nothing to import.
  const std::shared_ptr<const HostFunction> importer;
  const PolicySlot& policy;
  FunctionSlot& functions;
  Offload offload;
  ThreadPool reviewers{16};
  // Runs the workers' handlers for requests and outcomes.
  ThreadPool handlers{256};
  Meter meter;
  // The secrets of a runtime that has no store, by id.
  std::map<std::string, Value> secrets;

 private:
  Stored& RequireStore();

  template <class T>
  void Delegate(ThreadPool& threads, std::function<T()> work, Callback<T> done) {
    threads.Submit([this, work = std::move(work), done = std::move(done)]() mutable {
      auto result = std::make_shared<Result<T>>(Result<T>::Of(work));
      loop.Post([this, result, done = std::move(done)] {
        --jobs_;
        done(std::move(*result));
      });
    });
    ++jobs_;
  }

  std::unique_ptr<Stored> stored_;
  std::stop_source closing_;
  GroupCommit reads_;
  GroupCommit writes_;
  ThreadPool store_thread_{1};
  ThreadPool chores_{2};
  ThreadPool urgent_chores_{64};
  int jobs_ = 0;

 public:
  // Declared last, so that no process starts unless everything else was constructed.
  Invoker invoker;
  Pool pool;
};

}  // namespace runsdk::internal
