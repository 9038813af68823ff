#include "capabilities/openapi/paths.h"

#include <algorithm>
#include <array>

#include "base/net/url.h"
#include "base/text/encoding.h"
#include "base/text/name_pattern.h"
#include "base/text/strings.h"
#include "capabilities/fetch/egress.h"

namespace runsdk::internal::openapi {
namespace {

using Segments = std::vector<std::string>;

std::string ShapeOfPath(std::string_view path) {
  std::string shape;
  bool is_inside = false;
  for (const char c : path) {
    if (!is_inside) shape += c == '{' ? '*' : c;
    is_inside = (is_inside || c == '{') && c != '}';
  }
  return LowerCase(shape);
}

// A server may also ignore the case of a segment, and spaces around it.
Segments SegmentsOfPath(std::string_view path) {
  Segments segments;
  for (const std::string_view segment : Split(path.substr(0, path.find_first_of("?#")), '/')) {
    if (!segment.empty()) segments.emplace_back(Trim(LowerCase(PercentDecoded(segment))));
  }
  return segments;
}

// Some servers decode a path before they split it, so that %2F is a slash to them.
std::array<Segments, 2> ReadingsOfPath(const std::string& path) {
  std::string loose = LoosePath(path).value_or(path);
  std::ranges::replace_if(loose, [](char c) { return c == '?' || c == '#'; }, '_');
  return {SegmentsOfPath(path), SegmentsOfPath(loose)};
}

bool FitsSegments(const Segments& patterns, const Segments& segments) {
  return std::ranges::equal(patterns, segments, MatchesPattern);
}

// Servers answer HEAD with their code for GET.
std::string RoutedMethod(const std::string& method) { return method == "HEAD" ? "GET" : method; }

}  // namespace

std::vector<std::string> ParametersInPath(std::string_view path) {
  std::vector<std::string> names;
  path = path.substr(0, path.find_first_of("?#"));
  for (size_t open = 0; (open = path.find_first_of("{}", open)) != std::string_view::npos;) {
    const size_t close = path.find_first_of("{}/", open + 1);
    if (path[open] != '{' || close == std::string_view::npos || path[close] != '}')
      throw Unsupported("the braces of its path do not match");
    names.emplace_back(path.substr(open + 1, close - open - 1));
    open = close + 1;
  }
  return names;
}

void SetPath(std::string_view path, Operation& operation) {
  static constexpr size_t kMaxBytes = 4096;
  // A fragment only lets a description list one path twice.
  path = path.substr(0, path.find('#'));
  operation.path = path.substr(0, path.find('?'));
  operation.query = path.substr(std::min(operation.path.size() + 1, path.size()));
  const bool is_plain =
      std::ranges::none_of(path, [](unsigned char c) { return c < ' ' || c == 0x7F || c == '\\'; });
  if (!path.starts_with('/') || path.size() > kMaxBytes || !is_plain || !LoosePath(operation.path))
    throw Unsupported("its path does not start with a slash, or could leave the server's URL");
  if (operation.query.find('{') != std::string::npos)
    throw Unsupported("its path has a query with a parameter in it");
  for (const auto& [name, value] : ParseForm(operation.query)) {
    if (LowerCase(name) == "_method") throw Unsupported("its path overrides its method");
    operation.reserved.insert(LowerCase(name));
  }
}

PathIndex::PathIndex(const std::vector<Listed>& all, const std::string& space) {
  entries_.reserve(all.size());
  for (const Listed& listed : all) {
    const std::string shape = ShapeOfPath(listed.path);
    entries_.push_back(
        {.method = RoutedMethod(listed.method),
         .shape = listed.method + shape,
         .segments = SegmentsOfPath(shape),
         .title = listed.Title() + " (" +
                  (listed.is_wanted ? space + "." + listed.name : "which is not offered") + ")",
         .is_wanted = listed.is_wanted});
  }
}

// Servers prefer fixed text to a parameter.
bool PathIndex::IsPreferred(const Entry& own, const Entry& rival) {
  if (own.shape == rival.shape) return rival.is_wanted;
  return std::ranges::equal(own.segments, rival.segments, [](const auto& ours, const auto& theirs) {
    return ours == theirs || theirs == "*" || ours.find('*') == std::string::npos;
  });
}

std::optional<std::string> PathIndex::RivalOf(size_t own, const std::string& path) const {
  const Entry& ours = entries_[own];
  for (const Segments& segments : ReadingsOfPath(path)) {
    const bool fits_ours = FitsSegments(ours.segments, segments);
    for (const Entry& rival : entries_) {
      if (&rival != &ours && rival.method == ours.method &&
          FitsSegments(rival.segments, segments) && !(fits_ours && IsPreferred(ours, rival)))
        return rival.title;
    }
  }
  return std::nullopt;
}

std::optional<std::string> PathIndex::ReadAt(const std::string& path) const {
  for (const Segments& segments : ReadingsOfPath(path)) {
    for (const Entry& entry : entries_) {
      if (entry.method == "GET" && FitsSegments(entry.segments, segments)) return entry.title;
    }
  }
  return std::nullopt;
}

}  // namespace runsdk::internal::openapi
