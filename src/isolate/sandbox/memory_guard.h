#pragma once

#include <v8-array-buffer.h>
#include <v8-isolate.h>

#include <cstddef>
#include <cstdint>

namespace runsdk::internal {

// The kernel holds a task to its memory limit. This makes V8 collect garbage before it comes to
// that, and turns each way of running out into one exit status, which a script cannot catch.
class MemoryGuard : public v8::ArrayBuffer::Allocator {
 public:
  void Configure(v8::Isolate::CreateParams& params);
  void Attach(v8::Isolate* isolate);
  // What the heap holds now does not count against the limit of a later task.
  void MeasureZygote();
  // Gives what the kernel should allow: the same, unless that is too little for the collector.
  int64_t Limit(int64_t bytes);

  // Call before telling the host anything.
  void ExitIfExhausted() const;

  void* Allocate(size_t length) override;
  void* AllocateUninitialized(size_t length) override { return Allocate(length); }
  void Free(void* data, size_t length) override;

 private:
  v8::Isolate* isolate_ = nullptr;
  size_t old_bytes_ = 0;
  size_t zygote_bytes_ = 0;
  // The size of a buffer that could not be had.
  size_t refused_bytes_ = 0;
};

}  // namespace runsdk::internal
