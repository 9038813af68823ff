#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>

namespace runsdk::internal::db {

// Reads the bare words of SQL, and skips its comments, strings and quoted names.
class SqlWords {
 public:
  explicit SqlWords(std::string_view sql) : rest_(sql) {}

  // Returns the next word in upper case, or "=" or ";". Returns "" at the end.
  std::string Next() {
    while (!rest_.empty()) {
      const char first = rest_[0];
      if (IsInWord(first)) return TakeWord();
      if (rest_.starts_with("--")) {
        SkipPast("\n", 2);
      } else if (rest_.starts_with("/*")) {
        SkipPast("*/", 2);
      } else if (first == '\'' || first == '"' || first == '`') {
        SkipPast(rest_.substr(0, 1), 1);
      } else if (first == '[') {
        SkipPast("]", 1);
      } else {
        rest_.remove_prefix(1);
        if (first == '=' || first == ';') return {first};
      }
    }
    return "";
  }

  // Returns the first word of the next statement that is not empty, or "" at the end.
  std::string NextVerb() {
    std::string word = Next();
    while (word == ";") word = Next();
    return word;
  }

 private:
  // The name of a parameter, such as :update, is one word with its sign.
  static bool IsInWord(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
           c == '$' || c == ':' || c == '@' || static_cast<unsigned char>(c) >= 0x80;
  }

  std::string TakeWord() {
    std::string word(rest_.begin(), std::ranges::find_if_not(rest_, IsInWord));
    rest_.remove_prefix(word.size());
    for (char& c : word) {
      if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
    }
    return word;
  }

  void SkipPast(std::string_view end, size_t from) {
    const size_t at = rest_.find(end, from);
    rest_.remove_prefix(at == std::string_view::npos ? rest_.size() : at + end.size());
  }

  std::string_view rest_;
};

inline bool IsOneOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

}  // namespace runsdk::internal::db
