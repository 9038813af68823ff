#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "server/apps/stored_apps.h"

namespace runsdk::cli {

// The files of an app on disk. A hidden file notes which versions they have come from or gone to,
// so that neither a push nor a pull undoes work that it has not seen. It also notes whose app they
// are.
class AppFolder {
 public:
  explicit AppFolder(std::filesystem::path path) : path_(std::move(path)) {}

  // Without what is hidden, such as .env, and without node_modules.
  server::AppFiles Read() const;
  // Removes what Read would give besides.
  void Write(const server::AppFiles& files) const;

  bool has_notes() const { return std::filesystem::exists(notes_path()); }
  bool Knows(const server::AppFiles& version) const;
  // Returns nothing if the notes name no owner.
  std::optional<server::User> owner() const;
  // Replaces the notes.
  void Note(const server::User& owner, const std::vector<server::AppFiles>& versions) const;
  // Adds a version to the notes, and leaves their owner as it is.
  void AlsoNote(const server::AppFiles& version) const;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path notes_path() const { return path_ / ".runsdk-app"; }

  std::filesystem::path path_;
};

// The same for files that make the same version, however they were saved.
std::string FingerprintOf(server::AppFiles files);

}  // namespace runsdk::cli
