#pragma once

namespace runsdk::internal {

// Moves the code of the library that has this function into huge pages, where the kernel has them.
// A fork inherits those whole, while it must fault in the pages of a file one by one, and unmap
// them at its end. The process must have one thread, and not be inside that library.
void MoveCodeToHugePages(const void* function);

}  // namespace runsdk::internal
