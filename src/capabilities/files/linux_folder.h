#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <string>
#include <vector>

#include "base/descriptor.h"

namespace runsdk::internal {

// A folder that no path can leave: the kernel resolves each one beneath it. Methods may be called
// from several threads, and throw ScriptError.
class Folder {
 public:
  // Throws INVALID_OPTION.
  Folder(const std::string& root, const std::vector<std::string>& hidden);

  // Sorted. The name of a folder ends in a slash.
  std::vector<std::string> List(const std::string& path) const;
  std::string Read(const std::string& path, size_t max_bytes) const;
  // Makes the folders on the way. A reader sees the old content or the new, never a part.
  void Write(const std::string& path, std::string_view bytes) const;
  // A file, a link or an empty folder.
  void Remove(const std::string& path) const;

 private:
  struct Entry {
    Descriptor parent;
    std::string name;
  };

  // Gives none, with errno set, if it fails.
  Descriptor OpenBeneath(const std::string& path, int flags) const;
  Entry Locate(const std::string& path, bool make_folders) const;
  bool IsHidden(const struct stat& file) const;
  bool IsHiddenName(const Entry& entry) const;

  Descriptor root_;
  // Absolute. They are looked up each time, since they may come and go.
  std::vector<std::string> hidden_;
};

}  // namespace runsdk::internal
