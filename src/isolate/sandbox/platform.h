#pragma once

#include <v8-platform.h>

#include <cstdint>
#include <memory>

namespace runsdk::internal {

// Starts V8 for this process: no threads, and a wall clock that moves only when it is set. Date and
// Intl both read that clock, so they agree, and so does a replay.
class Platform : public v8::Platform {
 public:
  explicit Platform(bool hardened = false);

  void set_clock(int64_t millis) { clock_ = millis; }

  double CurrentClockTimeMillis() override { return static_cast<double>(clock_); }
  double MonotonicallyIncreasingTime() override { return inner_->MonotonicallyIncreasingTime(); }
  int NumberOfWorkerThreads() override { return 0; }
  v8::PageAllocator* GetPageAllocator() override { return inner_->GetPageAllocator(); }
  v8::TracingController* GetTracingController() override { return inner_->GetTracingController(); }
  std::shared_ptr<v8::TaskRunner> GetForegroundTaskRunner(v8::Isolate* isolate,
                                                          v8::TaskPriority priority) override {
    return inner_->GetForegroundTaskRunner(isolate, priority);
  }

 private:
  std::unique_ptr<v8::JobHandle> CreateJobImpl(v8::TaskPriority priority,
                                               std::unique_ptr<v8::JobTask> task,
                                               const v8::SourceLocation& location) override;
  // With --single-threaded, V8 posts no such tasks.
  void PostTaskOnWorkerThreadImpl(v8::TaskPriority, std::unique_ptr<v8::Task>,
                                  const v8::SourceLocation&) override {}
  void PostDelayedTaskOnWorkerThreadImpl(v8::TaskPriority, std::unique_ptr<v8::Task>, double,
                                         const v8::SourceLocation&) override {}

  std::unique_ptr<v8::Platform> inner_;
  int64_t clock_ = 0;
};

}  // namespace runsdk::internal
