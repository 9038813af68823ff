// The only user of toml++.

#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include <algorithm>

#include "approval/document.h"
#include "base/utf8.h"
#include "runsdk/text.h"

namespace runsdk::internal {
namespace {

constexpr int kMaxDepth = 32;

[[noreturn]] void Refuse(const std::string& name, size_t line, std::string_view problem) {
  throw Error(code::kInvalidPolicy,
              name + ", line " + std::to_string(line) + ": " + Excerpt(problem, 500));
}

// toml++ recurses over the steps of a dotted key, without a bound.
void RefuseLongKeys(std::string_view text, const std::string& name) {
  size_t line = 1;
  int dots = 0;
  for (const char c : text) {
    if (c == '\n') ++line;
    if (c == '\n' || c == ',' || c == '=') dots = 0;
    if (c == '.' && ++dots > 200) Refuse(name, line, "it has more than 200 dots in a row of keys");
  }
}

void Write(const toml::node& node, const std::string& place, int depth, Document& document,
           ValueWriter& out) {
  const size_t line = node.source().begin.line;
  document.lines.try_emplace(place, place.empty() ? 0 : static_cast<int>(line));
  if (depth > kMaxDepth) Refuse(document.name, line, "it is nested too deeply");
  if (const auto* table = node.as_table()) {
    out.BeginObject();
    for (const auto& [key, member] : *table)
      Write(member, PlaceOfMember(place, key.str()), depth + 1, document, out.Key(key.str()));
    out.EndObject();
  } else if (const auto* array = node.as_array()) {
    out.BeginArray();
    for (size_t i = 0; i < array->size(); ++i)
      Write((*array)[i], PlaceOfElement(place, i), depth + 1, document, out);
    out.EndArray();
  } else if (const auto* text = node.as_string()) {
    out.String(text->get());
  } else if (const auto* integer = node.as_integer()) {
    out.Integer(integer->get());
  } else if (const auto* number = node.as_floating_point()) {
    out.Number(number->get());
  } else if (const auto* boolean = node.as_boolean()) {
    out.Boolean(boolean->get());
  } else {
    Refuse(document.name, line, "dates and times cannot be used here; write a string in quotes");
  }
}

}  // namespace

Document ParseToml(std::string_view bytes, const std::string& name) {
  const std::optional<std::string> decoded = DecodeText(bytes);
  if (!decoded) {
    const std::string_view before =
        bytes.substr(0, std::min(FindInvalidUtf8(bytes), bytes.find('\0')));
    Refuse(name, 1 + static_cast<size_t>(std::ranges::count(before, '\n')),
           "this is not text in UTF-8 or UTF-16; save it as UTF-8");
  }
  std::string text;
  for (size_t at = 0; at < decoded->size(); ++at) {
    const char c = (*decoded)[at];
    if (c != '\r' || (*decoded)[at + 1] != '\n') text += c == '\r' ? '\n' : c;
  }
  RefuseLongKeys(text, name);
  Document document{.name = name};
  try {
    ValueWriter out;
    Write(toml::parse(text), "", 0, document, out);
    document.data = out.Finish();
  } catch (const toml::parse_error& error) {
    Refuse(name, error.source().begin.line, error.description());
  }
  return document;
}

}  // namespace runsdk::internal
