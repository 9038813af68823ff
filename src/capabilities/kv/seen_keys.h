#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runsdk/call.h"

namespace runsdk::internal {

// Keeps, in the notes of a run, what the run has seen of one space of keys, so that it overwrites
// no change that it has not seen. See KvOptions::detect_conflicts.
class SeenKeys {
 public:
  explicit SeenKeys(std::string space) : space_(std::move(space)) {}

  // Loads the item, and notes its value.
  Item Read(Call& call, const std::string& key) const;
  void NoteList(Call& call, const ItemQuery& query, const std::vector<std::string>& keys) const;
  // A write is conditional if it depends on what the key held.
  void NoteWrite(Call& call, const std::string& key, const Value& value, bool is_conditional) const;

  // Returns the ItemChange::if_version for a write, or nullopt if the run has not looked at the
  // key. If the key is not as the run saw it, ends the run or throws KV_CONFLICT.
  std::optional<std::string> VersionToReplace(Call& call, const std::string& key) const;

 private:
  std::string NoteOf(const char* kind, const std::string& key) const;
  Item Load(Call& call, const std::string& key) const;
  bool WasListedAsMissing(Call& call, const std::string& key) const;

  std::string space_;
};

}  // namespace runsdk::internal
