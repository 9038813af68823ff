#include "base/model/labels.h"

#include <algorithm>

#include "base/text/identifier.h"
#include "base/text/utf8.h"

namespace runsdk::internal {

void CheckLabel(std::string_view label) {
  const auto fits = [](char c) {
    return IsLower(c) || IsDigit(c) || std::string_view("_-.:").find(c) != std::string::npos;
  };
  if (!label.empty() && label.size() <= 64 && std::ranges::all_of(label, fits)) return;
  throw Error(code::kInvalidOption,
              "a label has 1 to 64 small letters, digits and _ - . : unlike \"" +
                  Excerpt(label, 100) + "\"");
}

std::vector<std::string> Union(std::vector<std::string> labels,
                               const std::vector<std::string>& more) {
  labels.insert(labels.end(), more.begin(), more.end());
  std::ranges::sort(labels);
  labels.erase(std::ranges::unique(labels).begin(), labels.end());
  return labels;
}

std::vector<std::string> NamesOf(const std::vector<LabelOrigin>& origins) {
  std::vector<std::string> names;
  std::ranges::transform(origins, std::back_inserter(names), &LabelOrigin::label);
  return Union(std::move(names));
}

std::string TextOf(const LabelOrigin& origin) {
  const std::string start = "the label \"" + origin.label + "\" ";
  if (!origin.call) return start + "was there from the start";
  return start + "came from " + origin.function +
         (origin.line > 0 ? " at line " + std::to_string(origin.line) : "");
}

}  // namespace runsdk::internal
