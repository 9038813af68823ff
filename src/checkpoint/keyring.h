#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runsdk/options.h"

namespace runsdk::internal {

// Seals with the newest key, and opens with whichever key sealed. docs/formats.md has the layout.
class Keyring {
 public:
  explicit Keyring(const std::vector<Key>& keys);

  bool empty() const { return keys_.empty(); }

  // What all that it seals starts with.
  const std::string& newest_id() const { return keys_.front().id; }

  // One keyring for each key, by its id in hexadecimal.
  std::map<std::string, Keyring> Split() const;

  // `context` says what the bytes are and where they belong. They open only with the same.
  std::string Seal(std::string_view context, std::string_view plaintext) const;
  // Nothing if the bytes are damaged, or belong elsewhere. Throws UNKNOWN_KEY, naming `subject`.
  std::optional<std::string> Open(std::string_view context, std::string_view sealed,
                                  std::string_view subject) const;

 private:
  struct Entry {
    std::string id;
    std::string secret;
  };

  std::vector<Entry> keys_;
};

// The key in the file, which is made first if `may_create`. Throws INVALID_STORE.
Key LoadKeyFile(const std::string& path, bool may_create);

}  // namespace runsdk::internal
