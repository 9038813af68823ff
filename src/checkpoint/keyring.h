#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runsdk/options.h"

namespace runsdk::internal {

// Seals (encrypts and authenticates) data with the newest key, and opens it with whichever key
// sealed it. docs/formats.md has the layout.
class Keyring {
 public:
  explicit Keyring(const std::vector<Key>& keys);

  bool empty() const { return keys_.empty(); }

  // The newest key's id. Everything that Seal returns starts with it.
  const std::string& newest_id() const { return keys_.front().id; }

  // Returns a separate keyring for each key, indexed by the key's id in hexadecimal.
  std::map<std::string, Keyring> Split() const;

  // `context` says what the data is and where it belongs. Open needs the same context.
  std::string Seal(std::string_view context, std::string_view plaintext) const;
  // Returns nullopt if the data is damaged or has another context. Throws UNKNOWN_KEY, with
  // `subject` in the message.
  std::optional<std::string> Open(std::string_view context, std::string_view sealed,
                                  std::string_view subject) const;

 private:
  struct Entry {
    std::string id;
    std::string secret;
  };

  std::vector<Entry> keys_;
};

// Reads the key in a file. If the file is missing and `may_create` is set, it is created first.
// Throws INVALID_STORE.
Key LoadKeyFile(const std::string& path, bool may_create);

}  // namespace runsdk::internal
