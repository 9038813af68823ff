#include <array>
#include <charconv>
#include <cmath>

#include "base/text/encoding.h"
#include "base/text/utf8.h"
#include "base/value/json_text.h"
#include "runsdk/value.h"

namespace runsdk {
namespace {

constexpr int64_t kMaxSafeInteger = (int64_t{1} << 53) - 1;

}  // namespace

void ValueWriter::Separate() {
  if (!text_.empty() && text_.back() != '[' && text_.back() != '{' && text_.back() != ':') {
    text_ += ',';
  }
}

ValueWriter& ValueWriter::Token(std::string_view text) {
  Separate();
  text_ += text;
  return *this;
}

ValueWriter& ValueWriter::Tagged(std::string_view tag, std::string_view text) {
  Token(internal::kTagOpening);
  text_.append(tag).append(internal::kTagMiddle).append(text) += '}';
  return *this;
}

ValueWriter& ValueWriter::Null() { return Token("null"); }

ValueWriter& ValueWriter::Boolean(bool value) { return Token(value ? "true" : "false"); }

ValueWriter& ValueWriter::Number(double value) {
  if (std::isnan(value)) return Tagged("number", R"("NaN")");
  if (std::isinf(value)) return Tagged("number", value > 0 ? R"("Infinity")" : R"("-Infinity")");
  if (value == 0 && std::signbit(value)) return Tagged("number", R"("-0")");
  const double size = std::abs(value);
  const bool plain = size == 0 || (size >= 1e-6 && size < 1e21);
  std::array<char, 40> digits{};
  char* end = std::to_chars(digits.begin(), digits.end(), value,
                            plain ? std::chars_format::fixed : std::chars_format::scientific)
                  .ptr;
  return Token({digits.data(), end});
}

ValueWriter& ValueWriter::Integer(int64_t value) {
  if (value >= 0) return Unsigned(static_cast<uint64_t>(value));
  const std::string digits = std::to_string(value);
  return value >= -kMaxSafeInteger ? Token(digits) : Tagged("bigint", '"' + digits + '"');
}

ValueWriter& ValueWriter::Unsigned(uint64_t value) {
  const std::string digits = std::to_string(value);
  return value <= uint64_t{kMaxSafeInteger} ? Token(digits) : Tagged("bigint", '"' + digits + '"');
}

ValueWriter& ValueWriter::String(std::string_view utf8) {
  if (!internal::IsUtf8(utf8)) throw ValueMismatch("the text is not UTF-8; pass it as bytes");
  Separate();
  internal::AppendQuoted(text_, utf8);
  return *this;
}

ValueWriter& ValueWriter::Date(Time time) {
  const int64_t count = time.time_since_epoch().count();
  if (count < -internal::kLatestTime || count > internal::kLatestTime)
    throw ValueMismatch("the time does not fit a Date");
  return Tagged("date", std::to_string(count));
}

ValueWriter& ValueWriter::Binary(std::span<const std::byte> bytes) {
  std::string quoted = "\"";
  internal::AppendBase64(quoted, internal::AsChars(bytes), internal::Base64::kPadded);
  return Tagged("Uint8Array", quoted += '"');
}

ValueWriter& ValueWriter::Append(const Value& value) { return Token(value.text()); }

ValueWriter& ValueWriter::BeginArray() { return Token("["); }

ValueWriter& ValueWriter::EndArray() {
  text_ += ']';
  return *this;
}

ValueWriter& ValueWriter::BeginObject() {
  Token("{");
  objects_.push_back({.start = text_.size() - 1, .has_reserved_key = false});
  return *this;
}

ValueWriter& ValueWriter::Key(std::string_view key) {
  if (key == internal::kTagKey) objects_.back().has_reserved_key = true;
  String(key);
  text_ += ':';
  return *this;
}

ValueWriter& ValueWriter::EndObject() {
  text_ += '}';
  const OpenObject object = objects_.back();
  objects_.pop_back();
  if (!object.has_reserved_key) return *this;

  // Data must never read as a tag, so this object becomes a list of pairs.
  std::string pairs;
  for (internal::Items items(std::string_view(text_).substr(object.start)); !items.done();) {
    pairs.append(pairs.empty() ? "[[" : ",[").append(items.Next()) += ',';
    pairs.append(items.Next()) += ']';
  }
  text_.resize(object.start);
  if (text_.ends_with(',')) text_.pop_back();
  return Tagged("object", pairs += ']');
}

Value ValueWriter::Finish() {
  return text_.empty() ? Value() : ValueAccess::Own(std::exchange(text_, {}));
}

}  // namespace runsdk
