#include "base/value/document.h"

#include <algorithm>

#include "base/text/identifier.h"
#include "base/text/strings.h"
#include "base/text/utf8.h"
#include "runsdk/text.h"

namespace runsdk::internal {
namespace {

std::string SnakeCase(std::string_view key) {
  std::string out;
  for (size_t i = 0; i < key.size(); ++i) {
    const bool starts_word = i > 0 && IsUpper(key[i]) && IsLower(key[i - 1]);
    if (starts_word) out += '_';
    out += starts_word ? static_cast<char>(key[i] - 'A' + 'a') : key[i];
  }
  return out;
}

}  // namespace

std::string PlaceOfMember(const std::string& parent, std::string_view key) {
  return (parent.empty() ? "" : parent + ".") +
         std::string(IsIdentifier(key) ? key : Value(key).text());
}

std::string PlaceOfElement(const std::string& parent, size_t index) {
  return parent + "[" + std::to_string(index) + "]";
}

void RefuseLine(const Document& document, size_t line, std::string_view problem) {
  throw Error(document.code,
              document.name + ", line " + std::to_string(line) + ": " + Excerpt(problem, 500));
}

std::string TextOfDocument(std::string_view bytes, const Document& document) {
  const std::optional<std::string> decoded = DecodeText(bytes);
  if (!decoded) {
    const std::string_view before =
        bytes.substr(0, std::min(FindInvalidUtf8(bytes), bytes.find('\0')));
    RefuseLine(document, 1 + static_cast<size_t>(std::ranges::count(before, '\n')),
               "this is not text in UTF-8, or in UTF-16 with a byte order mark; save it as UTF-8");
  }
  std::string text;
  for (size_t at = 0; at < decoded->size(); ++at) {
    const char c = (*decoded)[at];
    if (c != '\r' || (*decoded)[at + 1] != '\n') text += c == '\r' ? '\n' : c;
  }
  return text;
}

int Node::line() const {
  const auto found = document_->lines.find(place_);
  return found == document_->lines.end() ? 0 : found->second;
}

void Node::Refuse(const std::string& problem) const {
  throw Error(document_->code, document_->name +
                                   (line() > 0 ? ", line " + std::to_string(line()) : "") + ": " +
                                   (place_.empty() ? "" : Excerpt(place_, 200) + ": ") + problem);
}

std::vector<Node> Node::Elements() const {
  std::vector<Node> elements;
  for (const Value& element : As<std::vector<Value>>())
    elements.push_back({*document_, element, PlaceOfElement(place_, elements.size())});
  return elements;
}

std::vector<Node> Node::OneOrMore() const {
  if (value_.kind() != Value::Kind::kArray) return {*this};
  std::vector<Node> elements = Elements();
  if (elements.empty()) Refuse("the list is empty");
  return elements;
}

std::vector<std::pair<std::string, Node>> Node::Members() const {
  std::vector<std::pair<std::string, Node>> members;
  try {
    value_.ForEachMember([&](std::string_view key, const Value& member) {
      members.emplace_back(key, Node(*document_, member, PlaceOfMember(place_, key)));
    });
  } catch (const ValueMismatch& mismatch) {
    Refuse(mismatch.what());
  }
  return members;
}

Table::Table(const Node& node, const std::vector<std::string_view>& keys, std::string_view advice)
    : node_(node) {
  for (auto& [key, member] : node.Members()) {
    if (std::ranges::find(keys, SnakeCase(key)) == keys.end())
      member.Refuse("there is no such key; here there are " + Join(keys, ", ") +
                    std::string(advice));
    if (!members_.emplace(SnakeCase(key), member).second) member.Refuse("it is given twice");
  }
}

const Node* Table::Find(std::string_view key) const {
  const auto found = members_.find(key);
  return found == members_.end() ? nullptr : &found->second;
}

const Node& Table::Require(std::string_view key) const {
  const Node* found = Find(key);
  if (found == nullptr) node_.Refuse("`" + std::string(key) + "` is missing");
  return *found;
}

}  // namespace runsdk::internal
