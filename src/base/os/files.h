#pragma once

// What the files capability and SQLite's file layer need beyond POSIX. A function that fails gives
// false or nothing, and sets errno.

#include <fcntl.h>

#include <cstddef>
#include <optional>
#include <string>

#include "base/os/descriptor.h"

namespace runsdk::internal {

// A flag of open(2) for a descriptor that only identifies a file. Really opening a file can block,
// drive a device, or drop this process's locks on it.
extern const int kIdentifyOnly;

// Opens `path` inside the folder `root`. Fails with EXDEV if `..` or a link would lead out of it.
Descriptor OpenBeneath(const Descriptor& root, const std::string& path, int flags);
// Opens the very file that `file` identifies, whatever has become of its path.
Descriptor Reopen(const Descriptor& file, int flags);
// The absolute path, without links, that leads to `file`, or led to it before it was removed.
std::optional<std::string> PathOf(const Descriptor& file);

// These are F_SETLK and F_GETLK, for locks that belong to the open file and not to the process.
bool SetFileLock(const Descriptor& file, struct flock lock);
bool GetFileLock(const Descriptor& file, struct flock& lock);
// Whether GetFileLock also finds the locks that belong to a process. Under gVisor it does not,
// though the two kinds still exclude each other.
bool CanFindProcessLocks();

// Leaves a mapping out of every child that is forked later.
bool UnmapInForks(void* start, size_t size);

}  // namespace runsdk::internal
