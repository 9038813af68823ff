#pragma once

// Large parts of journals, requests and items are stored once in each scope, as contents. The id of
// a content is a keyed hash of its scope and its text. docs/formats.md says how text is cut into
// contents.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "store/vault.h"

namespace runsdk::internal {

// Any value of this size becomes a content. Below it, only long strings do.
inline constexpr int64_t kLargeContent = 16'384;

struct Packed {
  // The text, with a reference in place of each content.
  std::string text{};
  std::vector<ContentRow> contents{};
};

// `text` is lines of JSON.
Packed Pack(Vault& vault, const std::string& scope, std::string_view text);
// Unseals a packed text. Throws INVALID_STORE or UNKNOWN_KEY.
std::string OpenPacked(const Vault& vault, const std::string& context, const std::string& sealed);
// Whether this part of a packed text has a reference.
bool HasContents(std::string_view packed);

// Stores those of the contents that the store lacks, and records that `holder` uses them all.
void HoldContents(Transaction& transaction, const Packed& packed, const std::string& holder,
                  int64_t piece = 0);
// Records that the holders no longer use any content.
void ReleaseContents(Transaction& transaction, const sql::Texts& holders);
// Deletes some of the contents that were released and have no other holder. Returns false if
// nothing had been released.
bool SweepContents(Vault& vault);

// Reads contents, and puts them back into packed text.
class Unpacker {
 public:
  // Asks for the contents of the rows of content_uses that `uses` selects.
  void Ask(sql::Database& database, const sql::Query& uses);
  // Asks for the contents that are held by the rows which `query` selects from `table`.
  void AskForRows(sql::Database& database, const char* table, const sql::Query& query);

  // Call these outside the transaction. They throw INVALID_STORE or UNKNOWN_KEY.
  Value Open(const Vault& vault, const std::string& context, const std::string& sealed) const;
  void Unpack(const Vault& vault, std::string_view packed, std::string& out) const;

 private:
  std::map<std::string, std::string, std::less<>> sealed_;
};

}  // namespace runsdk::internal
