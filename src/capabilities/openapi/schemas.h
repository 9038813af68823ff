#pragma once

// Turns the schemas of a description, in any of its three dialects, into the JSON Schema of host
// functions. Only the keywords that runsdk uses are kept.

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "capabilities/openapi/spec.h"

namespace runsdk::internal::openapi {

// Whether a schema of the description stands for the bytes of a file.
bool IsFileSchema(const Value& schema);

// The converted schema of an upload: a Blob, bytes or text.
Value UploadSchema();

// A converted schema, whose references have the form "#/$defs/NAME".
struct Schema {
  Value value{};
  // The definitions that it refers to directly, by their places in its library.
  std::set<size_t> uses{};
};

// Converts schemas, and each definition that they reach, once.
class SchemaLibrary {
 public:
  enum class Use : uint8_t { kRequests, kResults };

  // The spec must outlive the library.
  SchemaLibrary(Spec& spec, Use use);

  // Adds the definitions that the result refers to to `uses`. A `description` replaces the
  // schema's own. For requests, it throws Unsupported if a reference cannot be followed.
  Value Convert(const Value& schema, std::set<size_t>& uses, const std::string& description = "");
  // Converts the definitions that the schema reaches, and returns its text followed by theirs.
  // Throws Unsupported if one of them cannot be converted.
  std::string Complete(const Schema& schema);
  // Returns the schema with its `$defs`. The nearest come first, up to a bound on their size. A
  // reference to a definition that did not fit allows any value.
  Value Standalone(const Schema& schema);

 private:
  using Keywords = std::map<std::string, Value, std::less<>>;

  struct Definition {
    std::string name;
    Value source;
    Schema converted{};
    std::string problem{};
  };

  // `around` has the schemas that this one is a part or a branch of, and so describe the same
  // value.
  Value ConvertPart(const Value& schema, std::vector<Value> around, std::set<size_t>& uses,
                    const std::string& description = "");
  void WriteParts(Keywords& keywords, const std::vector<Value>& around, std::set<size_t>& uses,
                  ValueWriter& out);
  void WriteRequired(const Value& names, const std::vector<Value>& schemas, ValueWriter& out);
  std::vector<Value> WithBases(std::vector<Value> schemas);
  size_t PlaceOf(const std::string& reference);
  const Definition& At(size_t place);
  std::vector<size_t> Reached(const Schema& schema);

  Spec& spec_;
  const bool is_for_requests_;
  const bool is_small_;
  std::deque<Definition> definitions_;
  std::map<std::string, size_t> places_;
  std::set<std::string> names_;
  size_t definition_bytes_ = 0;
  size_t written_bytes_ = 0;
};

}  // namespace runsdk::internal::openapi
