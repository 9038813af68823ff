#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/model/schema_refs.h"
#include "runsdk/value.h"

namespace runsdk::internal {

// A name as an object type has it, in quotes if it must be.
std::string PropertyName(std::string_view key);

// A documentation comment that no text can end. Empty for no text.
std::string DocComment(std::string_view text, std::string_view indent = "");

// Writes JSON Schemas as TypeScript types. What a `$ref` points to becomes a named type, and what
// is malformed or out of reach becomes `unknown`.
class SchemaTypes {
 public:
  explicit SchemaTypes(bool with_notes = true) : with_notes_(with_notes) {}

  // A comment and a space, with what a schema says that its type cannot. Empty if that is nothing.
  std::string NoteOn(const Value& schema) const;

  // A reference is looked up in `schema`, and failing that in `outer`.
  std::string TypeOf(const Value& schema, const Value& outer = {});

  // The named types that were used so far, as a namespace. Empty if there are none.
  std::string Definitions() const;

 private:
  struct Type {
    enum class Form : uint8_t { kSimple, kIntersection, kUnion };

    std::string text = "unknown";
    Form form = Form::kSimple;
  };

  struct Named {
    std::string name;
    Value schema;
    std::string text{};
    // The named types that it stands for without an object or an array in between.
    std::set<size_t> aliases{};
  };

  // The named type whose own text is being written, if no object or array has been entered since.
  using Alias = std::optional<size_t>;

  static Type Union(const std::vector<Type>& choices);
  static Type Intersection(const std::vector<Type>& parts);

  Type Render(const Value& schema, Alias alias = {});
  std::vector<Type> RenderEach(const std::vector<Value>& list, Alias alias = {});
  Type RenderNoted(const Value& schema, Alias alias = {});
  Type OwnType(const Value& schema);
  Type ArrayType(const Value& schema);
  Type ObjectType(const Value& schema);
  Type Reference(const std::string& reference, Alias alias);
  bool Reaches(size_t from, size_t to) const;
  std::string FreeName(std::string_view wanted);

  bool with_notes_;

  // Of the schema in hand.
  std::vector<SchemaRefs> roots_;
  std::string context_;
  std::map<std::string, std::optional<size_t>> references_;

  std::vector<Named> named_;
  // By what a type is made of, so that the same one in two schemas has one name.
  std::map<std::string, size_t> by_content_;
  std::map<std::string, int> name_counts_;
};

}  // namespace runsdk::internal
