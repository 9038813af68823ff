// libFuzzer's way into the target that $FUZZ_TARGET names.

#include <cstdint>
#include <cstdlib>

#include "fuzz/targets.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  static const char* const kName = secure_getenv("FUZZ_TARGET");
  static const auto kTarget = runsdk::test::FuzzTargets().at(kName == nullptr ? "" : kName);
  kTarget({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
