#include "capabilities/files/line_diff.h"

#include <algorithm>
#include <unordered_map>
#include <vector>

namespace runsdk::internal {
namespace {

using Lines = std::vector<std::string_view>;

constexpr size_t kContext = 3;

// Each with its line feed, if it has one.
Lines LinesOf(std::string_view text) {
  Lines lines;
  for (; !text.empty(); text.remove_prefix(lines.back().size()))
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
  return lines;
}

struct Side {
  Lines lines;
  std::vector<bool> kept = std::vector<bool>(lines.size());
  // The lines that might be kept: their places, and a number for their text.
  std::vector<size_t> places{};
  std::vector<int> numbers{};
};

// Myers' greedy search. `rounds[d][(k + d) / 2]` is how far d edits get on the diagonal k.
void KeepLongestCommon(Side& a, Side& b) {
  static constexpr int64_t kStepsForLine = 64;
  static constexpr int64_t kMaxEdits = 4096;
  const int64_t n = std::ssize(a.numbers);
  const int64_t m = std::ssize(b.numbers);
  const auto at = [](const auto& list, int64_t index) { return list[static_cast<size_t>(index)]; };
  std::vector<std::vector<int>> rounds;
  const auto came_down = [&](int64_t d, int64_t k) {
    const auto& last = rounds[static_cast<size_t>(d - 1)];
    return k == -d || (k != d && at(last, (k + d - 2) / 2) < at(last, (k + d) / 2));
  };
  const auto start_of = [&](int64_t d, int64_t k) -> int64_t {
    if (d == 0) return 0;
    const auto& last = rounds[static_cast<size_t>(d - 1)];
    return came_down(d, k) ? at(last, (k + d) / 2) : at(last, (k + d - 2) / 2) + 1;
  };
  int64_t steps = (n + m + 16) * kStepsForLine;
  for (int64_t d = 0; d <= kMaxEdits && steps > 0; ++d) {
    rounds.emplace_back();
    for (int64_t k = -d; k <= d && --steps > 0; k += 2) {
      int64_t x = start_of(d, k);
      for (; x < n && x - k < m && at(a.numbers, x) == at(b.numbers, x - k); ++x) --steps;
      rounds.back().push_back(static_cast<int>(x));
      if (x != n || x - k != m) continue;
      for (;; --d) {
        for (const int64_t start = start_of(d, k); x > start; --x)
          a.kept[at(a.places, x - 1)] = b.kept[at(b.places, x - 1 - k)] = true;
        if (d == 0) return;
        k += came_down(d, k) ? 1 : -1;
        x = at(rounds[static_cast<size_t>(d - 1)], (k + d - 1) / 2);
      }
    }
  }
}

void Match(Side& a, Side& b) {
  size_t first = 0;
  size_t end_a = a.lines.size();
  size_t end_b = b.lines.size();
  for (; first < std::min(end_a, end_b) && a.lines[first] == b.lines[first]; ++first)
    a.kept[first] = b.kept[first] = true;
  while (std::min(end_a, end_b) > first && a.lines[end_a - 1] == b.lines[end_b - 1])
    a.kept[--end_a] = b.kept[--end_b] = true;

  // Most lines that have changed are on one side only, and need no search.
  std::unordered_map<std::string_view, std::pair<int, bool>> known;
  for (size_t i = first; i < end_a; ++i)
    known.try_emplace(a.lines[i], static_cast<int>(known.size()), false);
  for (size_t i = first; i < end_b; ++i) {
    const auto found = known.find(b.lines[i]);
    if (found == known.end()) continue;
    found->second.second = true;
    b.places.push_back(i);
    b.numbers.push_back(found->second.first);
  }
  for (size_t i = first; i < end_a; ++i) {
    const auto [number, is_shared] = known.at(a.lines[i]);
    if (!is_shared) continue;
    a.places.push_back(i);
    a.numbers.push_back(number);
  }
  KeepLongestCommon(a, b);
}

struct Edit {
  char mark;
  std::string_view line;
};

std::vector<Edit> EditsOf(const Side& a, const Side& b) {
  std::vector<Edit> edits;
  for (size_t i = 0, j = 0; i < a.lines.size() || j < b.lines.size();) {
    if (i < a.lines.size() && !a.kept[i]) {
      edits.emplace_back('-', a.lines[i++]);
    } else if (!b.kept[j]) {
      edits.emplace_back('+', b.lines[j++]);
    } else {
      edits.emplace_back(' ', a.lines[i++]);
      ++j;
    }
  }
  return edits;
}

// Just past the context of the last change that belongs with the one at `first`.
size_t EndOfHunk(const std::vector<Edit>& edits, size_t first) {
  size_t last = first;
  for (size_t at = first; at < edits.size() && at <= last + (2 * kContext) + 1; ++at) {
    if (edits[at].mark != ' ') last = at;
  }
  return std::min(last + 1 + kContext, edits.size());
}

std::string RangeText(size_t before, size_t count) {
  return std::to_string(before + (count > 0 ? 1 : 0)) + "," + std::to_string(count);
}

}  // namespace

Hunks DiffLines(std::string_view before, std::string_view after) {
  Side a{.lines = LinesOf(before)};
  Side b{.lines = LinesOf(after)};
  Match(a, b);
  const std::vector<Edit> edits = EditsOf(a, b);
  Hunks hunks;
  for (size_t at = 0; at < edits.size(); ++at) {
    if (edits[at].mark == ' ') continue;
    const size_t begin = at - std::min(at, kContext);
    const size_t end = EndOfHunk(edits, at);
    const Hunks so_far{.added = hunks.added, .removed = hunks.removed};
    std::string body;
    for (size_t i = begin; i < end; ++i) {
      const auto [mark, line] = edits[i];
      if (mark != ' ') ++(mark == '+' ? hunks.added : hunks.removed);
      (body += mark).append(line);
      if (!line.ends_with('\n')) body += "\n\\ No newline at end of file\n";
    }
    const auto range = [&](int64_t others_before, int64_t others_after) {
      return RangeText(begin - static_cast<size_t>(others_before),
                       end - begin - static_cast<size_t>(others_after - others_before));
    };
    hunks.text += "@@ -" + range(so_far.added, hunks.added) + " +" +
                  range(so_far.removed, hunks.removed) + " @@\n" + body;
    at = end - 1;
  }
  return hunks;
}

}  // namespace runsdk::internal
