#pragma once

// Reading /proc/PID/status. The host and the zygote both use it, so that they count memory alike.

#include <fcntl.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/os/descriptor.h"
#include "base/os/linux/system_calls.h"

namespace runsdk::internal {

inline Descriptor OpenInProc(const std::string& path, int flags = O_RDONLY) {
  return Descriptor(open(("/proc/" + path).c_str(), flags | O_CLOEXEC));
}

// Gives no text if the file cannot be read. Threads may share the file.
inline std::string ReadAnew(const Descriptor& file) {
  // The text must come from one read, or it could mix two moments.
  for (std::string text(4096, '\0');; text.resize(4 * text.size())) {
    const ssize_t size =
        Uninterrupted([&] { return pread(file.get(), text.data(), text.size(), 0); });
    if (size == std::ssize(text)) continue;
    text.resize(static_cast<size_t>(std::max<ssize_t>(size, 0)));
    return text;
  }
}

// From a line such as "VmPTE:  48 kB".
inline std::optional<int64_t> NumberIn(std::string_view text, const std::string& field) {
  const size_t line = text.find("\n" + field + ":");
  if (line == std::string_view::npos) return std::nullopt;
  text.remove_prefix(line + field.size() + 2);
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  int64_t number = 0;
  if (std::from_chars(text.begin(), text.end(), number).ec != std::errc()) return std::nullopt;
  return number;
}

// See Process::MemoryBytes.
inline std::optional<int64_t> MemoryBytesIn(std::string_view status, int64_t reserved_bytes) {
  if (!NumberIn(status, "Pid")) return std::nullopt;
  // A process that is ending has given up its memory, and with it these lines.
  const int64_t mapped = NumberIn(status, "VmSize").value_or(0);
  const auto anonymous = NumberIn(status, "RssAnon");
  // VmRSS alone will not do, since gVisor adds a whole library to it when one page of that is read.
  // Nor will VmSize, since a process can fill what is reserved without mapping any more.
  if (!anonymous)
    return std::max((mapped * 1024) - reserved_bytes, NumberIn(status, "VmRSS").value_or(0) * 1024);
  const int64_t swapped = NumberIn(status, "VmSwap").value_or(0);
  return (*anonymous + swapped + NumberIn(status, "VmPTE").value_or(0)) * 1024;
}

// /proc may belong to another PID namespace, where `pid` is a stranger's. Only a pidfd tells the
// number that the process has there.
inline Descriptor OpenStatusOf(pid_t pid) {
  std::optional<int64_t> in_proc;
  if (const Descriptor pidfd = OpenPidfd(pid))
    in_proc = NumberIn(ReadAnew(OpenInProc("self/fdinfo/" + std::to_string(pidfd.get()))), "Pid");
  if (!in_proc) {
    const std::string own = ReadAnew(OpenInProc("self/status"));
    // NSpid lists our id in each namespace, from that of /proc down to ours.
    const bool is_nested =
        own.find("\nNSpid:") != std::string::npos &&
        own.find("\nNSpid:\t" + std::to_string(getpid()) + "\n") == std::string::npos;
    if (is_nested || NumberIn(own, "Pid") != getpid()) return {};
  }
  return OpenInProc(std::to_string(in_proc.value_or(pid)) + "/status");
}

}  // namespace runsdk::internal
