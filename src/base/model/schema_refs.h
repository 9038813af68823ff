#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "runsdk/value.h"

namespace runsdk::internal {

// What the references in one JSON Schema lead to. Each part of it is read at most once.
class SchemaRefs {
 public:
  explicit SchemaRefs(Value root) : root_(std::move(root)) {}

  // By a JSON Pointer, an `$anchor` or an `$id`.
  std::optional<Value> Resolve(std::string_view reference);

  // All that its references can lead to, as a digest.
  std::string Digest() const;

 private:
  using Parts = std::map<std::string, Value, std::less<>>;

  Value FollowPointer(Value part, std::string_view pointer);
  Value Labelled(std::string_view label);
  void CollectLabels(const Value& part);

  Value root_;
  // The parts of each object or list that a pointer has passed, by where its text starts.
  std::map<const char*, Parts> parts_;
  // By "#" and an anchor, or by the last step of an id.
  Parts labels_;
  bool has_labels_ = false;
};

}  // namespace runsdk::internal
