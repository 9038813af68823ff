#include "base/value/graph.h"

#include <algorithm>
#include <charconv>

#include "base/value/json_text.h"

namespace runsdk::internal {
namespace {

// Calls `literal` with the text between references, and `reference` with each target. A plain text
// search is enough, since inside a string these quotes would be escaped.
template <class Literal, class Reference>
void Scan(std::string_view entry, const Literal& literal, const Reference& reference) {
  static constexpr std::string_view kOpening = R"({"$runsdk":"ref","value":)";
  for (size_t at = entry.find(kOpening); at != std::string_view::npos; at = entry.find(kOpening)) {
    literal(entry.substr(0, at));
    size_t target = 0;
    const char* end =
        std::from_chars(entry.begin() + at + kOpening.size(), entry.end(), target).ptr;
    reference(target);
    entry = {end + 1, entry.end()};
  }
  literal(entry);
}

void AppendExpanded(std::string& out, const std::vector<std::string_view>& texts, size_t index) {
  Scan(
      texts[index], [&](std::string_view text) { out += text; },
      [&](size_t target) { AppendExpanded(out, texts, target); });
}

}  // namespace

std::optional<Extent> MeasureExpanded(const std::vector<GraphEntry>& entries) {
  std::vector<size_t> referrers(entries.size());
  for (const GraphEntry& entry : entries) {
    for (const auto& reference : entry.references) ++referrers[reference.target];
  }
  // A topological sort: each entry follows all that refer to it. Entries on a cycle are left out.
  std::vector<size_t> order;
  for (size_t i = 0; i < entries.size(); ++i) {
    if (referrers[i] == 0) order.push_back(i);
  }
  for (size_t i = 0; i < order.size(); ++i) {
    for (const auto& reference : entries[order[i]].references) {
      if (--referrers[reference.target] == 0) order.push_back(reference.target);
    }
  }
  if (order.size() < entries.size()) return std::nullopt;

  static constexpr int64_t kPastEveryLimit = int64_t{1} << 36;
  std::vector<Extent> extents(entries.size());
  for (size_t i = order.size(); i-- > 0;) {
    Extent extent = entries[order[i]].own;
    for (const auto& reference : entries[order[i]].references) {
      const Extent& inner = extents[reference.target];
      extent.bytes = std::min(extent.bytes + inner.bytes, kPastEveryLimit);
      extent.depth = std::max(extent.depth, reference.depth + inner.depth);
    }
    extents[order[i]] = extent;
  }
  return extents[0];
}

Extent MeasureUnfolded(const std::vector<GraphEntry>& entries, const Extent& limit) {
  struct Copy {
    size_t entry;
    int64_t depth;
    size_t references_followed = 0;
  };
  Extent extent;
  std::vector<Copy> path;
  std::vector<bool> is_on_path(entries.size());
  const auto enter = [&](size_t entry, int64_t depth) {
    extent.bytes += entries[entry].own.bytes;
    extent.depth = std::max(extent.depth, depth + entries[entry].own.depth);
    is_on_path[entry] = true;
    path.push_back({.entry = entry, .depth = depth});
  };
  enter(0, 0);
  while (!path.empty() && extent.bytes <= limit.bytes && extent.depth <= limit.depth) {
    Copy& copy = path.back();
    const auto& references = entries[copy.entry].references;
    if (copy.references_followed == references.size()) {
      is_on_path[copy.entry] = false;
      path.pop_back();
      continue;
    }
    const auto& reference = references[copy.references_followed++];
    if (!is_on_path[reference.target]) enter(reference.target, copy.depth + reference.depth);
  }
  return extent;
}

std::optional<std::string> Expand(std::string_view table) {
  std::vector<std::string_view> texts;
  std::vector<GraphEntry> entries;
  for (Items items(table); !items.done();) {
    texts.push_back(items.Next());
    GraphEntry& entry = entries.emplace_back();
    Scan(
        texts.back(), [](std::string_view) {},
        [&](size_t target) { entry.references.push_back({.target = target, .depth = 0}); });
  }
  if (!MeasureExpanded(entries)) return std::nullopt;
  std::string out;
  AppendExpanded(out, texts, 0);
  return out;
}

}  // namespace runsdk::internal
