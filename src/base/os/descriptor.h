#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace runsdk::internal {

// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(long number) : number_(static_cast<int>(number)) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    const int saved = errno;
    if (number_ >= 0) close(number_);
    errno = saved;
  }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

inline std::string ErrnoText(int number = errno) { return std::generic_category().message(number); }

// Calls again when a signal interrupts.
template <class SystemCall>
auto Uninterrupted(const SystemCall& call) {
  for (;;) {
    const auto result = call();
    if (result != -1 || errno != EINTR) return result;
  }
}

// WriteAll and ReadAll block, and give false with errno set if they fail.

inline bool WriteAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        Uninterrupted([&] { return write(descriptor, bytes.data(), bytes.size()); });
    if (count < 0) return false;
    bytes.remove_prefix(static_cast<size_t>(count));
  }
  return true;
}

// Stops at the end, or once `out` is longer than `max_bytes`.
inline bool ReadAll(int descriptor, size_t max_bytes, std::string& out) {
  for (size_t step = 4096; out.size() <= max_bytes; step = out.size() + 1) {
    const size_t start = out.size();
    const size_t room = std::min(step, max_bytes + 1 - start);
    out.resize(start + room);
    const ssize_t count = Uninterrupted([&] { return read(descriptor, &out[start], room); });
    out.resize(start + static_cast<size_t>(count > 0 ? count : 0));
    if (count <= 0) return count == 0;
  }
  return true;
}

}  // namespace runsdk::internal
