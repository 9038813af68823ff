#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

// V8 marks its pages MADV_DONTFORK, which would leave a task without a heap. It finds this function
// before that of the C library.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] int madvise(void* address, size_t length,
                                                      int advice) noexcept {
  return advice == MADV_DONTFORK ? 0
                                 : static_cast<int>(syscall(SYS_madvise, address, length, advice));
}
