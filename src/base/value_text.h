#pragma once

// Walks and writes the text of values (docs/formats.md). What reads here trusts that the text has
// passed CheckValueText, and so has no white space between its tokens.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runsdk/value.h"

namespace runsdk {

// The way to make a Value of text that is known to be good.
struct ValueAccess {
  static Value Part(const Value& whole, std::string_view text) { return {whole.owner_, text}; }
  static Value Own(std::string text);
};

namespace internal {

inline constexpr std::string_view kTagKey = "$runsdk";
inline constexpr std::string_view kTagOpening = R"({"$runsdk":")";
inline constexpr std::string_view kTagMiddle = R"(","value":)";

struct Tagged {
  // Empty if the value has no tag.
  std::string_view tag;
  std::string_view payload;
};
Tagged SplitTag(std::string_view text);

// The size of an element if the tag stands for bytes, or else 0.
size_t BytesPerElement(std::string_view tag);

// The elements of a JSON array, or the keys and values of a JSON object in turn.
class Items {
 public:
  explicit Items(std::string_view container) : rest_(container.substr(1, container.size() - 2)) {}

  bool done() const { return rest_.empty(); }
  std::string_view Next();

 private:
  std::string_view rest_;
};

// The content of a JSON string, given with its quotes.
std::string Unquote(std::string_view quoted);
// `utf8` must be valid.
void AppendQuoted(std::string& out, std::string_view utf8);

// Nothing if it is too large for a double.
std::optional<double> ParseNumber(std::string_view text);

std::string WithoutWhiteSpace(std::string_view json);

}  // namespace internal
}  // namespace runsdk
