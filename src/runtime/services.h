#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "approval/gate.h"
#include "base/loop.h"
#include "base/thread_pool.h"
#include "checkpoint/keyring.h"
#include "hostfns/invoker.h"
#include "isolate/pool.h"
#include "runsdk/options.h"
#include "runtime/stored_runs.h"

namespace runsdk::internal {

// The rooms of one runtime, as its attempts share them. But for the constants and Now, they are
// for the loop's thread.
class Services {
 public:
  // Throws as the constructor of Runtime does.
  Services(Loop& event_loop, RuntimeOptions given);

  Millis Now() const;

  // Runs `work` on the store's thread, and then `done` on the loop.
  template <class T>
  void UseStore(std::function<T(StoredRuns&)> work, Callback<T> done) {
    if (!stored_) {
      return done(std::make_exception_ptr(
          Error(code::kInvalidOption, "this needs a runtime with a store")));
    }
    ++store_jobs_;
    store_thread_.Submit([this, work = std::move(work), done = std::move(done)]() mutable {
      auto result = std::make_shared<Result<T>>(Result<T>::Of([&] { return work(*stored_); }));
      loop.Post([this, result, done = std::move(done)] {
        --store_jobs_;
        done(std::move(*result));
      });
    });
  }

  bool has_store() const { return stored_ != nullptr; }
  bool can_pause() const { return has_store() || !keys.empty(); }
  bool store_idle() const { return store_jobs_ == 0; }

  Loop& loop;
  const RuntimeOptions options;
  const ResolvedLimits limits;
  const Keyring keys;
  // Null if there is nothing to import.
  const std::shared_ptr<const HostFunction> importer;
  const Gate gate;

 private:
  // After the gate, so that its jobs end before the policy that they use.
  Offload offload_;
  std::unique_ptr<StoredRuns> stored_;
  ThreadPool store_thread_{1};
  int store_jobs_ = 0;

 public:
  // Last, so that no process starts unless all else has worked.
  Invoker invoker;
  Pool pool;
};

}  // namespace runsdk::internal
