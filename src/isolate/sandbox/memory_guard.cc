#include "isolate/sandbox/memory_guard.h"

#include <unistd.h>
#include <v8-initialization.h>
#include <v8-statistics.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <new>
#include <string_view>

#include "isolate/protocol.h"
#include "runsdk/limits.h"

namespace runsdk::internal {
namespace {

constexpr size_t kMiB = size_t{1} << 20;
constexpr size_t kYoungBytes = 24 * kMiB;

[[noreturn]] void ExitOutOfMemory() { _exit(kExitOutOfMemory); }

// V8 treats some refusals by the kernel, and some sizes that a script asks for, as failed checks.
[[noreturn]] void ExitOnFailedCheck(std::string_view message) {
  const bool memory = errno == ENOMEM || message.find("invalid size") != std::string_view::npos;
  _exit(memory ? kExitOutOfMemory : kExitEngineFailed);
}

size_t KeepLimit(void*, size_t current, size_t) { return current; }

// The rest is for young objects, compiled code and the collector's own work.
size_t OldBytes(int64_t limit) {
  const auto total = static_cast<size_t>(limit);
  return total - std::min(kYoungBytes, total / 2);
}

}  // namespace

void MemoryGuard::Configure(v8::Isolate::CreateParams& params) {
  params.array_buffer_allocator = this;
  params.constraints.set_max_old_generation_size_in_bytes(OldBytes(kDefaultLimits.memory_bytes));
  params.constraints.set_initial_old_generation_size_in_bytes(16 * kMiB);
  // Room for compiled code counts as the zygote's, and so escapes the kernel's limit on a task.
  params.constraints.set_code_range_size_in_bytes(32 * kMiB);
  params.constraints.set_max_young_generation_size_in_bytes(kYoungBytes);
  // A task lives too briefly to grow it step by step. What it does not touch costs nothing.
  params.constraints.set_initial_young_generation_size_in_bytes(kYoungBytes);
}

void MemoryGuard::Attach(v8::Isolate* isolate) {
  isolate_ = isolate;
  std::set_new_handler(ExitOutOfMemory);
  const auto on_exhaustion = [](const char*, const v8::OOMDetails&) { ExitOutOfMemory(); };
  v8::V8::SetFatalMemoryErrorCallback(on_exhaustion);
  isolate->SetOOMErrorHandler(on_exhaustion);
  v8::V8::SetFatalErrorHandler(
      [](const char*, int, const char* message) { ExitOnFailedCheck(message); });
  isolate->SetFatalErrorHandler(
      [](const char*, const char* message) { ExitOnFailedCheck(message); });
  // Where its own allocations fail, V8 calls no handler: it writes to standard error, which a task
  // lacks, and traps.
  for (const int trap : {SIGTRAP, SIGILL})
    std::signal(trap, [](int) { _exit(errno == EBADF ? kExitOutOfMemory : kExitEngineFailed); });
}

void MemoryGuard::MeasureZygote() {
  v8::HeapStatistics heap;
  isolate_->GetHeapStatistics(&heap);
  zygote_bytes_ = heap.used_heap_size();
}

int64_t MemoryGuard::Limit(int64_t bytes) {
  const size_t wanted = OldBytes(bytes) + zygote_bytes_;
  if (wanted < OldBytes(kDefaultLimits.memory_bytes)) {
    // Removing a callback is the one way that V8 offers to lower the limit of a live heap.
    isolate_->AddNearHeapLimitCallback(KeepLimit, nullptr);
    isolate_->RemoveNearHeapLimitCallback(KeepLimit, wanted);
  } else if (wanted > OldBytes(kDefaultLimits.memory_bytes)) {
    old_bytes_ = wanted;
    isolate_->AddNearHeapLimitCallback(
        [](void* limit, size_t, size_t) { return *static_cast<size_t*>(limit); }, &old_bytes_);
  }
  // V8 lets garbage fill the old generation before it collects there, and needs memory to do so.
  // The zygote has mapped a third of the young generation already, which leaves that much for the
  // work.
  return static_cast<int64_t>(OldBytes(bytes) + kYoungBytes);
}

void MemoryGuard::ExitIfExhausted() const {
  if (refused_bytes_ != 0) ExitOutOfMemory();
}

// After a refusal V8 collects garbage and asks again. If it gives up, it throws a RangeError.
// Catching that would show a script the collector, so the task ends at V8's next safe point.
void* MemoryGuard::Allocate(size_t length) {
  void* data = std::calloc(length, 1);
  if (data != nullptr) {
    if (refused_bytes_ == length) refused_bytes_ = 0;
  } else if (refused_bytes_ == 0) {
    refused_bytes_ = length;
    isolate_->RequestInterrupt(
        [](v8::Isolate*, void* self) { static_cast<MemoryGuard*>(self)->ExitIfExhausted(); }, this);
  }
  return data;
}

void MemoryGuard::Free(void* data, size_t) { std::free(data); }

}  // namespace runsdk::internal
