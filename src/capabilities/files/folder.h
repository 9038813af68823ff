#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <string>
#include <vector>

#include "base/os/descriptor.h"
#include "capabilities/files/patterns.h"
#include "runsdk/files.h"

namespace runsdk::internal {

// A folder that no path can leave: the kernel resolves each one beneath it. What is hidden stays so
// whichever link leads there.
class Folder final : public FileBackend {
 public:
  // `others` are the folders of other mounts, which have their own rules. Throws INVALID_OPTION.
  Folder(const std::string& root, HidePatterns patterns, const std::vector<std::string>& hidden,
         const std::vector<std::string>& others);

  std::optional<FileInfo> Stat(Call& call, const std::string& path) override;
  std::vector<std::string> List(Call& call, const std::string& path) override;
  std::string Read(Call& call, const std::string& path, int64_t offset, int64_t length) override;
  // A reader sees the old content or the new, never a part.
  void Write(Call& call, const std::string& path, std::string_view bytes) override;
  void Remove(Call& call, const std::string& path) override;
  void Restore(Call& call, const std::string& path, std::string_view bytes,
               const FileInfo& was) override;
  bool IsLink(Call& call, const std::string& path) override;

 private:
  struct Entry {
    Descriptor parent;
    std::string name;
  };

  Entry Locate(const Call& call, const std::string& path, bool make_folders) const;
  // The path from the root that really leads to `file`, with no link in it.
  std::string WayTo(const Descriptor& file, const std::string& path) const;
  bool IsHiddenWay(const std::string& way) const;
  std::vector<std::string> HiddenFrom(const Call& call) const;
  bool IsHidden(const Call& call, const Descriptor& file, const struct stat& status,
                const std::string& path) const;
  static bool IsHiddenName(const std::vector<std::string>& hidden, const Entry& entry);

  Descriptor root_;
  HidePatterns patterns_;
  // The ways to the folders of other mounts inside this one.
  std::vector<std::string> fenced_;
  // Absolute. They are looked up each time, since they may come and go.
  std::vector<std::string> hidden_;
};

}  // namespace runsdk::internal
