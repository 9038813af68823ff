#pragma once

// Reads data whose every mistake is reported with its place, and with its line if it has one.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runsdk/convert.h"
#include "runsdk/value.h"

namespace runsdk::internal {

struct Document {
  // Starts each message.
  std::string name{};
  Value data{};
  // By place.
  std::map<std::string, int> lines{};
  // That of the errors about it.
  const char* code = code::kInvalidPolicy;
};

// As in rule[2].args."order.id"
std::string PlaceOfMember(const std::string& parent, std::string_view key);
std::string PlaceOfElement(const std::string& parent, size_t index);

// These take UTF-8 or UTF-16, with any line ends.
Document ParseToml(std::string_view bytes, const std::string& name,
                   const char* code = code::kInvalidPolicy);
// Also comments, and commas at the end of a list or an object.
Document ParseLooseJson(std::string_view bytes, const std::string& name, const char* code);

// For the parsers. The text has line feeds alone.
std::string TextOfDocument(std::string_view bytes, const Document& document);
[[noreturn]] void RefuseLine(const Document& document, size_t line, std::string_view problem);

// A part of a document, which must outlive it.
class Node {
 public:
  explicit Node(const Document& document) : Node(document, document.data, "") {}

  const Value& value() const { return value_; }
  int line() const;
  [[noreturn]] void Refuse(const std::string& problem) const;

  template <class T>
  T As() const {
    try {
      return value_.As<T>();
    } catch (const ValueMismatch& mismatch) {
      Refuse(mismatch.what());
    }
  }

  // What `check` throws becomes a mistake at this place.
  template <class Test>
  void Check(const Test& check) const {
    try {
      check();
    } catch (const Error& error) {
      Refuse(error.what());
    }
  }

  std::vector<Node> Elements() const;
  // One value stands for a list of one. An empty list is refused: it could mean all or none.
  std::vector<Node> OneOrMore() const;
  std::vector<std::pair<std::string, Node>> Members() const;

 private:
  Node(const Document& document, Value value, std::string place)
      : document_(&document), value_(std::move(value)), place_(std::move(place)) {}

  const Document* document_;
  Value value_;
  std::string place_;
};

// A table whose keys are known. They may be in snake_case or camelCase.
class Table {
 public:
  // Refuses any other key. `advice` is added to that message.
  Table(const Node& node, const std::vector<std::string_view>& keys, std::string_view advice = "");

  // Null if it is absent.
  const Node* Find(std::string_view key) const;
  const Node& Require(std::string_view key) const;

  template <class T>
  T Get(std::string_view key, T fallback = {}) const {
    const Node* found = Find(key);
    return found == nullptr ? std::move(fallback) : found->As<T>();
  }

  // For options, which may be null as well as absent.
  const Node* Given(std::string_view key) const {
    const Node* found = Find(key);
    return found != nullptr && found->value().kind() > Value::Kind::kNull ? found : nullptr;
  }

  // Leaves `field` alone unless it is given. One string stands for a list of one.
  template <class T>
  const Table& Read(std::string_view key, T& field) const {
    const Node* given = Given(key);
    if (given == nullptr) return *this;
    if constexpr (std::is_same_v<T, std::vector<std::string>>) {
      if (given->value().kind() == Value::Kind::kString) {
        field = {given->As<std::string>()};
        return *this;
      }
    }
    field = given->As<T>();
    return *this;
  }

 private:
  Node node_;
  std::map<std::string, Node, std::less<>> members_;
};

}  // namespace runsdk::internal
