#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace runsdk::internal {

// Returns the pieces between the separators, including empty pieces. There is always at least one.
inline std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t start = 0; start <= text.size(); start += pieces.back().size() + 1)
    pieces.push_back(text.substr(start, text.find(separator, start) - start));
  return pieces;
}

// Joins the `text_of` each item. Items without text at the start get no separator.
template <class Items, class TextOf = std::identity>
std::string Join(const Items& items, std::string_view separator, const TextOf& text_of = {}) {
  std::string out;
  for (const auto& item : items) out.append(out.empty() ? "" : separator).append(text_of(item));
  return out;
}

// Removes the spaces, tabs and line breaks at both ends.
inline std::string_view Trim(std::string_view text) {
  static constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) + 1 - first);
}

}  // namespace runsdk::internal
