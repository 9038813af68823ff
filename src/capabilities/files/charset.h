#pragma once

// Converts between UTF-8 and the encodings of text files.

#include <optional>
#include <string>
#include <string_view>

namespace runsdk::internal {

inline constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

class Charset {
 public:
  // UTF-8.
  Charset();

  // Case and punctuation in `name` do not count. Throws ValueMismatch if there is no such encoding.
  static Charset Named(std::string_view name);
  // The encoding whose byte order mark `bytes` start with.
  static std::optional<Charset> Marking(std::string_view bytes);

  std::string name() const;
  bool is_single_byte() const;
  // The byte order mark. Empty if the encoding has none.
  std::string_view mark() const;

  // Returns nothing unless `bytes` are valid in this encoding and hold no NUL.
  std::optional<std::string> Decode(std::string_view bytes) const;
  // Returns nothing unless the bytes would read back as exactly `text`.
  std::optional<std::string> Encode(std::string_view text) const;
  // The first character of `text` that Encode refuses.
  std::string_view FirstMisfit(std::string_view text) const;

  friend bool operator==(Charset, Charset) = default;

  struct Entry;

 private:
  explicit Charset(const Entry& entry) : entry_(&entry) {}

  const Entry* entry_;
};

}  // namespace runsdk::internal
