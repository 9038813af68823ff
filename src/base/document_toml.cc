// The only user of toml++.

#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include "base/document.h"

namespace runsdk::internal {
namespace {

constexpr int kMaxTomlDepth = 32;

// toml++ recurses over the steps of a dotted key, without a bound.
void RefuseLongKeys(std::string_view text, const Document& document) {
  size_t line = 1;
  int dots = 0;
  for (const char c : text) {
    if (c == '\n') ++line;
    if (c == '\n' || c == ',' || c == '=') dots = 0;
    if (c == '.' && ++dots > 200)
      RefuseLine(document, line, "it has more than 200 dots in a row of keys");
  }
}

void WriteToml(const toml::node& node, const std::string& place, int depth, Document& document,
               ValueWriter& out) {
  const size_t line = node.source().begin.line;
  document.lines.try_emplace(place, place.empty() ? 0 : static_cast<int>(line));
  if (depth > kMaxTomlDepth) RefuseLine(document, line, "it is nested too deeply");
  if (const auto* table = node.as_table()) {
    out.BeginObject();
    for (const auto& [key, member] : *table)
      WriteToml(member, PlaceOfMember(place, key.str()), depth + 1, document, out.Key(key.str()));
    out.EndObject();
  } else if (const auto* array = node.as_array()) {
    out.BeginArray();
    for (size_t i = 0; i < array->size(); ++i)
      WriteToml((*array)[i], PlaceOfElement(place, i), depth + 1, document, out);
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
    RefuseLine(document, line, "dates and times cannot be used here; write a string in quotes");
  }
}

}  // namespace

Document ParseToml(std::string_view bytes, const std::string& name, const char* code) {
  Document document{.name = name, .code = code};
  const std::string text = TextOfDocument(bytes, document);
  RefuseLongKeys(text, document);
  try {
    ValueWriter out;
    WriteToml(toml::parse(text), "", 0, document, out);
    document.data = out.Finish();
  } catch (const toml::parse_error& error) {
    RefuseLine(document, error.source().begin.line, error.description());
  }
  return document;
}

}  // namespace runsdk::internal
