#include "base/os/process.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <ctime>

#include "base/os/linux/proc_status.h"

namespace runsdk::internal {

void Process::Signal(int signal) const {
  const auto byte = static_cast<char>(signal);
  Uninterrupted([&] { return send(line_.get(), &byte, 1, MSG_NOSIGNAL | MSG_DONTWAIT); });
}

// Unlike a byte, the end of the stream needs no room in a buffer, so it cannot fail.
void Process::Kill() const { shutdown(line_.get(), SHUT_WR); }

bool Process::AwaitEnd(int patience_ms) const {
  pollfd ended{.fd = line_.get(), .events = POLLIN, .revents = 0};
  return Uninterrupted([&] { return poll(&ended, 1, patience_ms); }) == 1;
}

void Process::BeNicer(int steps) const {
  if (pid_ > 1 && !AwaitEnd(0))
    setpriority(PRIO_PROCESS, static_cast<id_t>(pid_), getpriority(PRIO_PROCESS, 0) + steps);
}

std::optional<int64_t> Process::CpuMicros() const {
  // What clock_getcpuclockid gives, without its system call.
  const auto clock = static_cast<clockid_t>((~static_cast<unsigned>(pid_) << 3) | 2);
  timespec used{};
  if (clock_gettime(clock, &used) != 0) return std::nullopt;
  return (used.tv_sec * 1'000'000) + (used.tv_nsec / 1000);
}

std::optional<int64_t> Process::MemoryBytes() const {
  const std::scoped_lock lock(status_->mutex);
  if (!status_->file) {
    Descriptor file = OpenStatusOf(pid_);
    // If the process has been reaped, the file may be a stranger's.
    if (AwaitEnd(0)) return std::nullopt;
    status_->file = std::move(file);
  }
  return MemoryBytesIn(ReadAnew(status_->file), reserved_bytes_);
}

}  // namespace runsdk::internal
