#pragma once

// Reads and writes the text of values (docs/formats.md). The readers here assume that the text has
// passed CheckValueText, and has no white space between its tokens.

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runsdk/value.h"

namespace runsdk {

// Makes a Value from text that is known to be valid, without checking it.
struct ValueAccess {
  static Value Part(const Value& whole, std::string_view text) { return {whole.owner_, text}; }
  static const internal::ValueText* Whole(const Value& part) { return part.owner_.get(); }
  static Value Own(std::string text);
};

namespace internal {

inline constexpr std::string_view kTagKey = "$runsdk";
inline constexpr std::string_view kTagOpening = R"({"$runsdk":")";
inline constexpr std::string_view kTagMiddle = R"(","value":)";

// The latest time that a Date can hold, in milliseconds.
inline constexpr int64_t kLatestTime = 8'640'000'000'000'000;

struct Tagged {
  // Empty if the value has no tag.
  std::string_view tag;
  std::string_view payload;
};
Tagged SplitTag(std::string_view text);

// The size of an element if the tag stands for bytes, or else 0.
size_t BytesPerElement(std::string_view tag);

// The text that a value and its parts share.
class ValueText {
 public:
  explicit ValueText(std::string text) : text_(std::move(text)) {}

  std::string_view text() const { return text_; }
  // The size of the array or object that opens at `start`, or 0 if it is quicker to read through
  // it. Without this, a walk down a deep value would read its text again at every level.
  size_t SizeOfContainer(const char* start) const;

 private:
  void Index() const;

  std::string text_;
  mutable std::once_flag indexed_;
  // The offset and the size of each large container, in order.
  mutable std::vector<std::pair<uint32_t, uint32_t>> containers_;
};

// Iterates over the elements of a JSON array, or over the alternating keys and values of an object.
class Items {
 public:
  // `whole`, if given, is the text that contains `container`. It makes skipping faster.
  explicit Items(std::string_view container, const ValueText* whole = nullptr)
      : rest_(container.substr(1, container.size() - 2)), whole_(whole) {}

  bool done() const { return rest_.empty(); }
  std::string_view Next();

 private:
  std::string_view rest_;
  const ValueText* whole_;
};

// The content of a JSON string, given with its quotes.
std::string Unquote(std::string_view quoted);
// `utf8` must be valid.
void AppendQuoted(std::string& out, std::string_view utf8);

// Returns nullopt if the number is too large for a double.
std::optional<double> ParseNumber(std::string_view text);

std::string WithoutWhiteSpace(std::string_view json);

}  // namespace internal
}  // namespace runsdk
