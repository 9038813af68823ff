#include "base/value/json_lexer.h"

#include <charconv>
#include <cstdint>
#include <string>

#include "base/text/utf8.h"
#include "base/value/json_text.h"
#include "runsdk/errors.h"

namespace runsdk::internal {

char JsonLexer::SkipSpace() {
  while (Current() == ' ' || Current() == '\n' || Current() == '\r' || Current() == '\t') {
    saw_white_space_ = true;
    ++at_;
  }
  return Current();
}

void JsonLexer::Expect(char token) {
  if (!Take(token)) Fail(std::string("expected '") + token + "'");
}

void JsonLexer::ExpectEnd() {
  SkipSpace();
  if (at_ < text_.size()) Fail("expected the end of the text");
}

std::string_view JsonLexer::String() {
  if (Peek() != '"') Fail("expected a string in double quotes");
  const size_t start = at_++;
  for (;;) {
    // A local index stays in a register; a member could be aliased by the characters.
    size_t at = at_;
    for (; at < text_.size(); ++at) {
      const auto c = static_cast<uint8_t>(text_[at]);
      if (c < 0x20 || c >= 0x80 || c == '"' || c == '\\') break;
    }
    at_ = at;
    const auto c = static_cast<uint8_t>(Current());
    if (c == '"') return text_.substr(start, ++at_ - start);
    if (c < 0x20) Fail("a string is not closed, or holds a control character");
    if (c == '\\') {
      Escape();
    } else {
      const size_t length = FirstCodePoint(text_.substr(at_)).length;
      if (length == 0) Fail("the text is not UTF-8");
      at_ += length;
    }
  }
}

void JsonLexer::Escape() {
  if (text_.substr(at_, 2) != "\\u") {
    ++at_;
    if (std::string_view("\"\\/bfnrt").find(Current()) == std::string_view::npos) {
      Fail("an unknown escape");
    }
    ++at_;
    return;
  }
  const char32_t unit = HexUnit();
  if (!IsSurrogate(unit)) return;
  if (!IsHighSurrogate(unit) || text_.substr(at_, 2) != "\\u" || !IsLowSurrogate(HexUnit())) {
    Fail("a lone surrogate");
  }
}

char32_t JsonLexer::HexUnit() {
  const std::string_view digits = text_.substr(at_ + 2, 4);
  uint32_t unit = 0;
  if (digits.size() < 4 ||
      std::from_chars(digits.begin(), digits.end(), unit, 16).ptr != digits.end()) {
    Fail("\\u needs four hexadecimal digits");
  }
  at_ += 6;
  return unit;
}

void JsonLexer::Digits() {
  const size_t start = at_;
  while (Current() >= '0' && Current() <= '9') ++at_;
  if (at_ == start) Fail("expected a digit");
}

std::string_view JsonLexer::Number() {
  Peek();
  const size_t start = at_;
  if (Current() == '-') ++at_;
  if (Current() == '0') {
    ++at_;
  } else {
    Digits();
  }
  if (Current() == '.') {
    ++at_;
    Digits();
  }
  const bool has_exponent = Current() == 'e' || Current() == 'E';
  if (has_exponent) {
    ++at_;
    if (Current() == '+' || Current() == '-') ++at_;
    Digits();
  }
  const std::string_view number = text_.substr(start, at_ - start);
  if ((has_exponent || number.size() > 300) && !ParseNumber(number)) Fail("a number out of range");
  return number;
}

void JsonLexer::Literal() {
  for (const std::string_view word : {"true", "false", "null"}) {
    if (text_.substr(at_).starts_with(word)) {
      at_ += word.size();
      return;
    }
  }
  Fail("expected a value");
}

void JsonLexer::Fail(std::string_view problem) const {
  throw Error(code::kInvalidValue,
              "invalid JSON at byte " + std::to_string(at_ + 1) + ": " + std::string(problem));
}

}  // namespace runsdk::internal
