#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <span>

namespace runsdk::test {

// These numbers are the same on every architecture.
inline constexpr uint32_t kPidfdSendSignal = 424;
inline constexpr uint32_t kPidfdOpen = 434;
inline constexpr uint32_t kCloseRange = 436;
inline constexpr uint32_t kOpenat2 = 437;
inline constexpr uint32_t kLandlockCreateRuleset = 444;

// Each filter holds for the calling thread, and for the threads and processes that it starts.
inline void AddFilter(std::span<sock_filter> filter) {
  const sock_fprog program{.len = static_cast<uint16_t>(filter.size()), .filter = filter.data()};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

// Makes the kernel look as if it lacked a system call.
template <uint32_t kCall>
void Without() {
  std::array<sock_filter, 4> filter = {{{BPF_LD | BPF_W | BPF_ABS, 0, 0, 0},
                                        {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, kCall},
                                        {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | ENOSYS},
                                        {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}}};
  AddFilter(filter);
}

// Makes a system call do nothing and give `error`, which may be 0, if its argument has this value.
inline void Intercept(uint32_t call, uint32_t argument, uint32_t value, uint32_t error) {
  const auto place =
      static_cast<uint32_t>(offsetof(seccomp_data, args) + (argument * sizeof(uint64_t)));
  std::array<sock_filter, 6> filter = {{{BPF_LD | BPF_W | BPF_ABS, 0, 0, 0},
                                        {BPF_JMP | BPF_JEQ | BPF_K, 0, 3, call},
                                        {BPF_LD | BPF_W | BPF_ABS, 0, 0, place},
                                        {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, value},
                                        {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | error},
                                        {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}}};
  AddFilter(filter);
}

// The calls of Linux 5 that runsdk can do without.
inline void WithoutRecentCalls() {
  Without<kPidfdOpen>();
  Without<kPidfdSendSignal>();
  Without<kCloseRange>();
  Without<kOpenat2>();
}

}  // namespace runsdk::test
