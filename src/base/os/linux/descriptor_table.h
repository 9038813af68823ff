#pragma once

// Closing every descriptor, also on a kernel without close_range. These functions make only system
// calls, so a child may use them between fork and exec.

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <optional>

#include "base/os/descriptor.h"
#include "base/os/linux/system_calls.h"

namespace runsdk::internal {

// No descriptor of this process has a higher number. Gives nothing if /proc does not say.
inline std::optional<int> HighestDescriptor() {
  const Descriptor folder(open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder) return std::nullopt;
  int highest = 0;
  alignas(dirent64) std::array<char, 4096> entries{};
  for (;;) {
    const long size = syscall(SYS_getdents64, folder.get(), entries.data(), entries.size());
    if (size < 0) return std::nullopt;
    if (size == 0) return highest;
    for (const char* at = entries.data(); at < entries.data() + size;) {
      const char* name = at + offsetof(dirent64, d_name);
      int number = 0;
      std::from_chars(name, name + std::strlen(name), number);
      highest = std::max(highest, number);
      at += reinterpret_cast<const dirent64*>(at)->d_reclen;
    }
  }
}

// Closes the descriptors from `first` on. `highest` is like HighestDescriptor, and is called only
// if the kernel cannot close a range.
template <class Highest>
bool CloseFrom(int first, const Highest& highest) {
  if (syscall(kSysCloseRange, first, ~0U, 0) == 0) return true;
  const std::optional<int> last = highest();
  for (int number = first; last && number <= *last; ++number) close(number);
  return last.has_value();
}

}  // namespace runsdk::internal
