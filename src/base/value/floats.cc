#include "base/value/floats.h"

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/text/encoding.h"
#include "base/value/json_text.h"

namespace runsdk::internal {
namespace {

// Returns whether any bits changed.
template <class Bits>
bool ReplaceNaNs(std::string& bytes, int fraction_bits) {
  const uint64_t magnitude = static_cast<Bits>(~Bits{0}) >> 1;
  const uint64_t infinity = magnitude >> fraction_bits << fraction_bits;
  const auto quiet = static_cast<Bits>(infinity | (uint64_t{1} << (fraction_bits - 1)));
  bool changed = false;
  for (size_t at = 0; at < bytes.size(); at += sizeof(Bits)) {
    Bits bits = 0;
    std::memcpy(&bits, &bytes[at], sizeof bits);
    if ((bits & magnitude) <= infinity || bits == quiet) continue;
    std::memcpy(&bytes[at], &quiet, sizeof quiet);
    changed = true;
  }
  return changed;
}

bool ReplaceNaNsOf(std::string_view width, std::string& bytes) {
  if (width == "16") return ReplaceNaNs<uint16_t>(bytes, 10);
  if (width == "32") return ReplaceNaNs<uint32_t>(bytes, 23);
  return ReplaceNaNs<uint64_t>(bytes, 52);
}

}  // namespace

Value WithOneNaN(const Value& value) {
  // A plain text search is enough, since inside a string these quotes would be escaped.
  static constexpr std::string_view kOpening = R"({"$runsdk":"Float)";
  static constexpr std::string_view kUpToPayload = R"({"$runsdk":"Float64Array","value":")";
  const std::string_view text = value.text();
  std::optional<std::string> changed;
  for (size_t at = text.find(kOpening); at != std::string_view::npos;
       at = text.find(kOpening, at + 1)) {
    const size_t start = at + kUpToPayload.size();
    const std::string_view payload = text.substr(start, text.find('"', start) - start);
    std::string bytes = FromBase64(payload, Base64::kPadded).value();
    if (!ReplaceNaNsOf(text.substr(at + kOpening.size(), 2), bytes)) continue;
    const std::string digits = ToBase64(bytes, Base64::kPadded);
    if (!changed) changed.emplace(text);
    changed->replace(start, digits.size(), digits);
  }
  return changed ? ValueAccess::Own(std::move(*changed)) : value;
}

}  // namespace runsdk::internal
