#pragma once

// The `files` capability, which lets scripts read and write chosen folders. See docs/files.md.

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
  // Scripts do not see this. It lets FileBackend::Restore bring back a file's mode.
  std::optional<uint32_t> permissions{};
};
RUNSDK_ENUM(FileInfo::Type, "file", "folder", "other")
RUNSDK_STRUCT(FileInfo, type, size, modified)

// Storage for the files of a mount. Implement it to serve files from somewhere other than a local
// folder.
//
// The methods run on pool threads, several at once, and report errors by throwing, as a host
// function does. Paths are relative to the mount and have no ".", ".." or empty segment. The root
// is the empty path. The caller has already applied roles, hiding, labels, quotas and staging.
class RUNSDK_EXPORT FileBackend {
 public:
  virtual ~FileBackend() = default;

  // Returns nullopt if nothing exists at `path`. A backend without real folders may also return
  // nullopt for a folder.
  virtual std::optional<FileInfo> Stat(Call& call, const std::string& path) = 0;
  // Returns the names in a folder, in any order. The names of subfolders end in a slash.
  virtual std::vector<std::string> List(Call& call, const std::string& folder) = 0;
  // Returns `length` bytes from `offset`, or fewer only at the end of the file.
  virtual std::string Read(Call& call, const std::string& path, int64_t offset, int64_t length) = 0;

  // Only a writable mount needs Write and Remove.

  // Creates or replaces a file, and creates any missing parent folders.
  virtual void Write(Call& call, const std::string& path, std::string_view bytes);
  // Removes a file or an empty folder.
  virtual void Remove(Call& call, const std::string& path);

  // Puts a file's earlier content back, to undo a staged change when a later one fails. `was` is
  // what Stat returned before the change.
  virtual void Restore(Call& call, const std::string& path, std::string_view bytes,
                       const FileInfo& /*was*/) {
    Write(call, path, bytes);
  }

  // Whether `path` is a link. Searches do not follow links, and links cannot be staged.
  virtual bool IsLink(Call& /*call*/, const std::string& /*path*/) { return false; }
};

// A folder or a backend that scripts see under one name.
struct Mount {
  // The first segment of the mount's paths, such as "docs" in "docs/a.md". The mount named "." gets
  // every path that no other mount claims.
  std::string name{};
  // Set either `path`, a local folder that scripts cannot escape from, or `backend`.
  std::string path{};
  std::shared_ptr<FileBackend> backend{};
  bool writable = false;
  // Makes the mount writable, but holds changes in an overlay. When the script has ended, the
  // runtime applies them all with one call of `files.apply`.
  bool staged = false;
  // A run needs one of `read_roles` to see the mount, and one of `write_roles` to change it. An
  // empty list requires no role.
  std::vector<std::string> read_roles{};
  std::vector<std::string> write_roles{};
  // Paths to hide, as .gitignore patterns. They apply after FilesOptions::hide.
  std::vector<std::string> hide{};
  // Labels added to everything that is read from the mount.
  std::vector<std::string> labels{};
  // Quotas on the mount's total size and number of files. A write that would exceed one fails.
  std::optional<int64_t> max_bytes{};
  std::optional<int64_t> max_files{};
};

struct FilesOptions {
  // `read`, `write` and `staged` are shorthand for the mount ".". If both folders are given,
  // scripts read from the first and write to the second.
  std::string read{};
  std::string write{};
  bool staged = false;
  std::vector<Mount> mounts{};
  // The rule for `files.write` and `files.remove` in mounts that are not staged.
  Rule approval = kAlways;
  // The rule for `files.apply`, whose one argument is {changes, diff}.
  Rule apply_approval = kAlways;
  // Paths to hide in every mount, as .gitignore patterns. They apply after the defaults ".env",
  // ".env.*" and ".git". A pattern that starts with "!" makes a path visible again.
  std::vector<std::string> hide{};
  // Local files that no script may reach under any name, in addition to Call::PrivateFiles.
  std::vector<std::string> hidden{};
};

// Returns one file's section of a patch for `git apply`. A nullopt `before` means that the file is
// created, and a nullopt `after` that it is removed.
RUNSDK_EXPORT std::string Patch(const std::string& path, const std::optional<std::string>& before,
                                const std::optional<std::string>& after);

// Returns the `files.*` host functions. Throws INVALID_OPTION.
RUNSDK_EXPORT FunctionSet Files(const FilesOptions& options);

}  // namespace runsdk
