#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "capabilities/files/patterns.h"
#include "runsdk/files.h"

namespace runsdk::internal {

// All the mounts, as the paths of scripts reach them. A path is spelt as Normalize gives it.
// Methods may be called from several threads, and throw ScriptError.
class Tree {
 public:
  struct Mounted {
    // The name of "." is empty.
    Mount options;
    HidePatterns patterns;
    // What scripts read and write, which for a staged one is its overlay, and where writes end up.
    std::shared_ptr<FileBackend> reader{};
    std::shared_ptr<FileBackend> writer{};
    std::shared_ptr<FileBackend> target{};
  };

  struct Place {
    const Mounted& mount;
    std::string inner;
  };

  // Throws INVALID_OPTION.
  explicit Tree(const FilesOptions& options);

  // One spelling, so that a policy and a person judge the very path that is used.
  static std::string Normalize(const std::string& path);

  // These two have no I/O. They throw unless the run may do that there.
  Place ToRead(const CallInfo& call, const std::string& path) const;
  Place ToWrite(const CallInfo& call, const std::string& path) const;
  bool IsStaged(const std::string& path) const;
  const std::map<std::string, Mounted>& mounts() const { return mounts_; }

  std::optional<FileInfo> Stat(Call& call, const std::string& path) const;
  // Sorted.
  std::vector<std::string> List(Call& call, const std::string& folder) const;
  std::string Read(Call& call, const std::string& path, int64_t offset, int64_t length) const;
  bool IsLink(Call& call, const std::string& path) const;
  // Up to `length` bytes from the start of the regular file that a write to `path` would replace.
  std::string HeadOfReplaced(Call& call, const std::string& path, int64_t length) const;
  // Nothing removes it. `encoding` is as in StagedChange.
  void Change(Call& call, const std::string& path, const std::optional<std::string>& content,
              const std::string& encoding = "") const;

 private:
  void Add(Mount mount, const std::string& written, const FilesOptions& options);
  const Mounted* MountOf(const std::string& path) const;
  template <class Use>
  auto Reading(Call& call, const std::string& path, const Use& use) const;

  std::map<std::string, Mounted> mounts_;
};

}  // namespace runsdk::internal
