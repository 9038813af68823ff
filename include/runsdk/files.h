#pragma once

// Files for scripts. See docs/files.md.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runsdk/export.h"
#include "runsdk/function.h"
#include "runsdk/rule.h"

namespace runsdk {

struct FileInfo {
  enum class Type : uint8_t { kFile, kFolder, kOther };

  Type type = Type::kFile;
  int64_t size = 0;
  std::optional<Time> modified{};
  // Only for Restore.
  std::optional<uint32_t> permissions{};
};
RUNSDK_ENUM(FileInfo::Type, "file", "folder", "other")
RUNSDK_STRUCT(FileInfo, type, size, modified)

// Where the files of a mount are. Its methods run on pool threads, several at once, and throw as a
// host function does. A path is relative and has no ".", ".." or empty step; that of the top is
// empty. Roles, hiding, labels, quotas and staging are taken care of before.
class RUNSDK_EXPORT FileBackend {
 public:
  virtual ~FileBackend() = default;

  // Nothing if there is none. A backend that has no folders may say that of them too.
  virtual std::optional<FileInfo> Stat(Call& call, const std::string& path) = 0;
  // The names in a folder, in any order. Those of folders end in a slash.
  virtual std::vector<std::string> List(Call& call, const std::string& folder) = 0;
  // Fewer bytes only at the end of the file.
  virtual std::string Read(Call& call, const std::string& path, int64_t offset, int64_t length) = 0;

  // These two are for a mount that is writable.

  // Creates or replaces a file, and the folders on its way.
  virtual void Write(Call& call, const std::string& path, std::string_view bytes);
  // A file or an empty folder.
  virtual void Remove(Call& call, const std::string& path);

  // Takes back a change, of a file of which Stat said `was`.
  virtual void Restore(Call& call, const std::string& path, std::string_view bytes,
                       const FileInfo& /*was*/) {
    Write(call, path, bytes);
  }

  // Whether it is another name of something. No search follows a link, and none can be staged.
  virtual bool IsLink(Call& /*call*/, const std::string& /*path*/) { return false; }
};

struct Mount {
  // The first step of its paths, or "." for those that start with no other mount's name.
  std::string name{};
  // It has one of these: a folder, which no path can leave, or a backend.
  std::string path{};
  std::shared_ptr<FileBackend> backend{};
  bool writable = false;
  // It is writable, but scripts change only an overlay, which `files.apply` applies at their end.
  bool staged = false;
  // If there are any, a run needs one of the first to see it, and one of the second to change it.
  std::vector<std::string> read_roles{};
  std::vector<std::string> write_roles{};
  // Patterns as in .gitignore, after those of all mounts.
  std::vector<std::string> hide{};
  // Of whatever is read.
  std::vector<std::string> labels{};
  // No write may take all that is in it past these.
  std::optional<int64_t> max_bytes{};
  std::optional<int64_t> max_files{};
};

struct FilesOptions {
  // These three stand for the mount ".". If both folders are given, reads go to the first, and
  // writes to the second.
  std::string read{};
  std::string write{};
  bool staged = false;
  std::vector<Mount> mounts{};
  // Judges writing and removing, unless they are staged.
  Rule approval = kAlways;
  // Judges `files.apply`, whose one argument is {changes, diff}.
  Rule apply_approval = kAlways;
  // Patterns for every mount, after ".env", ".env.*" and ".git". With a "!", one shows again.
  std::vector<std::string> hide{};
  // Files of this machine that no script may reach by any name, besides Call::PrivateFiles.
  std::vector<std::string> hidden{};
};

// The part of a patch for `git apply` that is about one file. Nothing stands for no file.
RUNSDK_EXPORT std::string Patch(const std::string& path, const std::optional<std::string>& before,
                                const std::optional<std::string>& after);

// The functions of `files`. Throws INVALID_OPTION.
RUNSDK_EXPORT FunctionSet Files(const FilesOptions& options);

}  // namespace runsdk
