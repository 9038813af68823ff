#pragma once

#include <cstddef>
#include <string_view>

#include "runsdk/value.h"

namespace runsdk::internal {

// Reads the tokens of untrusted JSON. Anything malformed throws INVALID_VALUE with its position.
class JsonLexer {
 public:
  explicit JsonLexer(std::string_view text) : text_(text) {}

  // The first character of the next token, or NUL at the end.
  char Peek() {
    if (at_ < text_.size() && text_[at_] > ' ') return text_[at_];
    return SkipSpace();
  }
  bool Take(char token) {
    if (Peek() != token) return false;
    ++at_;
    return true;
  }
  void Expect(char token);
  void ExpectEnd();

  // Reads a string, and returns it with its quotes. Refuses invalid UTF-8 and lone surrogates.
  std::string_view String();
  // Reads a number, which must fit a double.
  std::string_view Number();
  // Reads true, false or null.
  void Literal();

  size_t position() const { return at_; }
  bool saw_white_space() const { return saw_white_space_; }

  [[noreturn]] void Fail(std::string_view problem) const;

 private:
  char SkipSpace();
  char Current() const { return at_ < text_.size() ? text_[at_] : '\0'; }
  void Digits();
  void Escape();
  char32_t HexUnit();

  std::string_view text_;
  size_t at_ = 0;
  bool saw_white_space_ = false;
};

// Like ParsePlainJson, but it refuses invalid Unicode and duplicate keys. After an error, the
// lexer's position is at the mistake.
Value ReadStrictJson(JsonLexer& lexer);

}  // namespace runsdk::internal
