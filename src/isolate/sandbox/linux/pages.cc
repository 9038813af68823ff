#include "isolate/sandbox/linux/pages.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <span>

namespace runsdk::internal {
namespace {

constexpr uintptr_t kHugePage = uintptr_t{2} << 20;
// This advice is new in Linux 6.1. Unlike MADV_HUGEPAGE, it tells whether it has worked.
constexpr int kAdviseCollapse = 25;

// NOLINTNEXTLINE(performance-no-int-to-ptr)
void* At(uintptr_t address) { return reinterpret_cast<void*>(address); }

uintptr_t RoundedUp(uintptr_t address) { return (address + kHugePage - 1) & ~(kHugePage - 1); }

void MoveRange(uintptr_t begin, uintptr_t end) {
  if (begin >= end) return;
  const size_t size = end - begin;
  void* room =
      mmap(nullptr, size + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) return;
  void* copy = At(RoundedUp(reinterpret_cast<uintptr_t>(room)));
  madvise(copy, size, MADV_HUGEPAGE);
  std::memcpy(copy, At(begin), size);
  if (madvise(copy, size, kAdviseCollapse) == 0 && mprotect(copy, size, PROT_READ | PROT_EXEC) == 0)
    mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, At(begin));
  munmap(room, size + kHugePage);
}

int MoveIfItHas(dl_phdr_info* library, size_t, void* function) {
  for (const auto& part : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
    const uintptr_t begin = library->dlpi_addr + part.p_vaddr;
    if (part.p_type != PT_LOAD || (part.p_flags & PF_X) == 0 ||
        reinterpret_cast<uintptr_t>(function) - begin >= part.p_memsz)
      continue;
    MoveRange(RoundedUp(begin), (begin + part.p_memsz) & ~(kHugePage - 1));
    return 1;
  }
  return 0;
}

}  // namespace

void MoveCodeToHugePages(const void* function) {
  // With larger pages, a huge page has 32 MiB or more, and V8's code would not fill one.
  if (getpagesize() != 4096) return;
  dl_iterate_phdr(MoveIfItHas, const_cast<void*>(function));
}

}  // namespace runsdk::internal
