#pragma once

// Follows a JSON Schema down a value, to tell what it says of each part. It validates nothing.

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/model/schema_refs.h"
#include "runsdk/value.h"

namespace runsdk::internal {

// The keywords of one schema object, without those that lead to other schemas of the same value.
struct SchemaPart {
  std::map<std::string, Value, std::less<>> properties{};
  bool lists_properties = false;
  // Keys that it knows without a schema for them.
  std::set<std::string, std::less<>> more_keys{};
  std::vector<std::string> required{};
  bool allows_other_keys = false;
  // The schema of those other keys.
  Value others{};
  // The function's own check sees to the keys, here and below.
  bool checks_own_keys = false;
  std::vector<Value> first_items{};
  Value items{};
  // Each is empty if it allows any. `types` has the names of JSON Schema and of "x-runsdk".
  std::set<std::string, std::less<>> types{};
  std::vector<Value> choices{};
  bool is_decimal = false;
};

// A value fits a form if it fits all its parts, and a shape if it fits any of its forms.
using SchemaForm = std::vector<const SchemaPart*>;
using SchemaShape = std::vector<SchemaForm>;

// The shapes in one schema. Each part of the schema is read at most once.
class SchemaShapes {
 public:
  // A reference that leads nowhere in `root` is looked for in `outer`, as in a declaration.
  SchemaShapes(const Value& root, const Value& outer) : refs_(root), outer_refs_(outer) {}

  const SchemaShape& Of(const Value& schema);
  SchemaShape OfMember(const SchemaShape& shape, std::string_view key);
  SchemaShape OfElement(const SchemaShape& shape, size_t position);

 private:
  template <class Select>
  SchemaShape Below(const SchemaShape& shape, const Select& select);
  SchemaShape Read(const Value& schema);

  SchemaRefs refs_;
  SchemaRefs outer_refs_;
  // By where the text of the schema starts, which each value here keeps in place.
  std::map<const char*, std::pair<Value, SchemaShape>> shapes_;
  std::vector<std::unique_ptr<SchemaPart>> parts_;
  int depth_ = 0;
};

// Whether it says nothing of a value, so that there is no use in going further down.
inline bool SaysNothing(const SchemaShape& shape) {
  return std::ranges::all_of(shape, &SchemaForm::empty);
}

// The forms that a value of this kind can have.
SchemaShape FormsOfKind(const SchemaShape& shape, Value::Kind kind);

}  // namespace runsdk::internal
