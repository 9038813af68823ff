#pragma once

// Staged changes, which are notes of the run. docs/formats.md has their keys.

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "runsdk/files.h"

namespace runsdk::internal {

inline constexpr char kStagedNotes[] = "files/";

struct StagedChange {
  // Nothing stands for no file.
  std::optional<std::string> before{};
  std::optional<std::string> after{};
  // It removes an empty folder.
  bool folder = false;
  // Set if the script wrote text: the encoding of whichever of `before` and `after` is not UTF-8.
  std::string encoding{};
};
// By their paths, as scripts write them.
using StagedChanges = std::map<std::string, StagedChange>;

// Of an object of notes. Throws ValueMismatch for any other value.
StagedChanges ChangesIn(const Value& notes);

// The whole content of a regular file, or nothing. Throws SIZE_LIMIT.
std::optional<std::string> ContentOf(FileBackend& backend, Call& call, const std::string& path);

// Takes the writes of a run, and shows them over what is there. Its writes must take turns.
class Overlay final : public FileBackend {
 public:
  // The changes are for `target`, which is usually `below`.
  Overlay(std::string mount, std::shared_ptr<FileBackend> below,
          std::shared_ptr<FileBackend> target)
      : mount_(std::move(mount)), below_(std::move(below)), target_(std::move(target)) {}

  std::optional<FileInfo> Stat(Call& call, const std::string& path) override;
  std::vector<std::string> List(Call& call, const std::string& folder) override;
  std::string Read(Call& call, const std::string& path, int64_t offset, int64_t length) override;
  void Write(Call& call, const std::string& path, std::string_view bytes) override;
  void Remove(Call& call, const std::string& path) override;
  bool IsLink(Call& call, const std::string& path) override { return below_->IsLink(call, path); }

  // As Write. `encoding` is as in StagedChange.
  void WriteEncoded(Call& call, const std::string& path, std::string_view bytes,
                    const std::string& encoding) const;

 private:
  std::string KeyOf(const char* kind, const std::string& path) const;
  std::string PrefixOf(const char* kind, const std::string& folder) const;
  std::optional<FileInfo> StatOver(FileBackend& backend, Call& call, const std::string& path) const;
  std::vector<std::string> ListOver(FileBackend& backend, Call& call,
                                    const std::string& folder) const;
  void CheckWay(Call& call, const std::string& path) const;
  void Stage(Call& call, const std::string& path, const std::optional<std::string_view>& after,
             const std::string& encoding = "") const;

  std::string mount_;
  std::shared_ptr<FileBackend> below_;
  std::shared_ptr<FileBackend> target_;
};

}  // namespace runsdk::internal
