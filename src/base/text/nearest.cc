#include "base/text/nearest.h"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <vector>

namespace runsdk::internal {
namespace {

// The spellings amount_cents and amountCents are the same to a reader.
std::string Folded(std::string_view name) {
  static constexpr size_t kMaxBytes = 256;
  std::string folded;
  for (const char c : name.substr(0, kMaxBytes)) {
    if (c != '_' && c != '-')
      folded += static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  return folded;
}

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t i = 0; i < b.size(); ++i) {
      const size_t changed = diagonal + (letter == b[i] ? 0 : 1);
      diagonal = row[i + 1];
      row[i + 1] = std::min({changed, row[i] + 1, diagonal + 1});
    }
  }
  return row.back();
}

// Both names are folded. A name that holds the other, as amountCents holds amount, is near to it
// whatever their lengths.
size_t Unlikeness(std::string_view a, std::string_view b) {
  static constexpr size_t kShortestPart = 3;
  if (a == b) return 0;
  if (IsOneSlipApart(a, b)) return 1;
  if (a.size() > b.size()) std::swap(a, b);
  return a.size() >= kShortestPart && b.find(a) != std::string_view::npos ? 2
                                                                          : 1 + EditDistance(a, b);
}

}  // namespace

bool IsOneSlipApart(std::string_view a, std::string_view b) {
  while (!a.empty() && !b.empty() && a.front() == b.front()) a.remove_prefix(1), b.remove_prefix(1);
  while (!a.empty() && !b.empty() && a.back() == b.back()) a.remove_suffix(1), b.remove_suffix(1);
  const bool swapped = a.size() == 2 && b.size() == 2 && a[0] == b[1] && a[1] == b[0];
  return swapped || (a.size() <= 1 && b.size() <= 1);
}

bool IsNear(std::string_view wanted, std::string_view name) {
  return Unlikeness(Folded(wanted), Folded(name)) <= 2 + (wanted.size() / 5);
}

std::string_view Nearest(std::string_view wanted, std::span<const std::string_view> names) {
  if (names.empty()) return "";
  const std::string folded = Folded(wanted);
  return std::ranges::min(names, {},
                          [&](std::string_view name) { return Unlikeness(folded, Folded(name)); });
}

}  // namespace runsdk::internal
