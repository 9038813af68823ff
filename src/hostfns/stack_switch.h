#pragma once

#include <boost/context/stack_context.hpp>
#include <cstddef>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace runsdk::internal {

// Tells AddressSanitizer of the switches between a fiber and its loop. It cannot follow an
// exception on a stack that it does not know. In other builds this does nothing.
#ifdef __SANITIZE_ADDRESS__
class StackSwitch {
 public:
  explicit StackSwitch(const boost::context::stack_context& fiber)
      : other_bottom_(static_cast<char*>(fiber.sp) - fiber.size), other_size_(fiber.size) {
    // The outermost frames of the last fiber on this stack never returned.
    __asan_unpoison_memory_region(other_bottom_, other_size_);
  }

  void Leave() { __sanitizer_start_switch_fiber(&frames_, other_bottom_, other_size_); }
  void Arrive() { __sanitizer_finish_switch_fiber(frames_, &other_bottom_, &other_size_); }

 private:
  void* frames_ = nullptr;
  const void* other_bottom_;
  size_t other_size_;
};
#else
class StackSwitch {
 public:
  explicit StackSwitch(const boost::context::stack_context&) {}

  void Leave() {}
  void Arrive() {}
};
#endif

}  // namespace runsdk::internal
