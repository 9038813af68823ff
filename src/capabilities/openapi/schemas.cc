#include "capabilities/openapi/schemas.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <numeric>

#include "base/text/identifier.h"
#include "base/text/strings.h"
#include "base/text/utf8.h"
#include "base/value/parts.h"
#include "runsdk/convert.h"
#include "runsdk/plain_json.h"

namespace runsdk::internal::openapi {
namespace {

using SchemaKeywords = std::map<std::string, Value, std::less<>>;

// A model reads a large API through `search`, which has little room, so its results are brief.
constexpr size_t kSmallSpecBytes = size_t{256} << 10;
constexpr size_t kBriefDefinitionBytes = size_t{4} << 10;
constexpr size_t kMaxDefinitionBytes = size_t{128} << 10;
// Schemas with the same `$defs` share the names of their types, so a small API's all have them all.
constexpr size_t kSharedDefinitionBytes = size_t{16} << 10;
constexpr size_t kMaxLibraryBytes = size_t{256} << 20;
constexpr size_t kMaxNoteBytes = 300;

// Returns the names of JSON Schema, and leaves out any other.
std::vector<std::string> TypesIn(const Value& type) {
  static constexpr std::array kTypes{"string", "number", "integer", "boolean",
                                     "array",  "object", "null"};
  std::vector<std::string> types;
  const bool is_list = type.kind() == Value::Kind::kArray;
  for (const Value& one : is_list ? type.As<std::vector<Value>>() : std::vector{type}) {
    // In YAML, people leave the quotes off.
    if (is_list && one.kind() == Value::Kind::kNull) types.emplace_back("null");
    if (one.kind() == Value::Kind::kString && std::ranges::count(kTypes, one.As<std::string>()) > 0)
      types.push_back(one.As<std::string>());
  }
  return types;
}

void WriteTypeAndChoices(SchemaKeywords& keywords, bool is_nullable, ValueWriter& out) {
  std::vector<std::string> types = TypesIn(keywords["type"]);
  const bool is_text = types == std::vector<std::string>{"string"};
  const bool is_number = types.size() == 1 && (types[0] == "integer" || types[0] == "number");
  if (is_nullable && !types.empty() && std::ranges::count(types, "null") == 0)
    types.emplace_back("null");
  if (!types.empty()) out.Member("type", types.size() == 1 ? Value(types[0]) : Value(types));
  std::vector<Value> choices;
  if (keywords["enum"].kind() == Value::Kind::kArray)
    choices = keywords["enum"].As<std::vector<Value>>();
  if (!keywords["const"].is_undefined()) choices = {keywords["const"]};
  // Some descriptions put the choices of an array's items on the array.
  if (choices.empty() || std::ranges::count(types, "array") > 0) return;
  for (Value& choice : choices) {
    const Value::Kind kind = choice.kind();
    if (is_text && (kind == Value::Kind::kNumber || kind == Value::Kind::kBoolean))
      choice = Value(choice.text());
    if (is_number && kind == Value::Kind::kString) {
      auto number = Result<Value>::Of([&] { return ParsePlainJson(choice.As<std::string>()); });
      if (number.ok()) choice = number.value();
    }
  }
  if (is_nullable && std::ranges::count(choices, Value(nullptr)) == 0)
    choices.emplace_back(nullptr);
  out.Member("enum", choices);
}

void WriteBounds(SchemaKeywords& keywords, ValueWriter& out) {
  const auto is_number = [&](const char* key) {
    return keywords[key].kind() == Value::Kind::kNumber && !keywords[key].text().starts_with('{');
  };
  for (const auto& [inclusive, exclusive] :
       {std::pair{"minimum", "exclusiveMinimum"}, {"maximum", "exclusiveMaximum"}}) {
    // Before 3.1, the exclusive keyword is a flag on the other.
    if (is_number(inclusive))
      out.Member(keywords[exclusive] == true ? exclusive : inclusive, keywords[inclusive]);
    if (is_number(exclusive)) out.Member(exclusive, keywords[exclusive]);
  }
}

}  // namespace

bool IsFileSchema(const Value& schema) {
  if (MemberOf(schema, "type") == "file" || MemberOf(schema, "format") == "binary") return true;
  const std::string media = TextIn(schema, "contentMediaType");
  return !media.empty() && !media.ends_with("json") && schema["contentEncoding"].is_undefined();
}

Value UploadSchema() {
  return Value::Object(
      {{"anyOf", Value::Array({Converter<Blob>::Schema(), Converter<Bytes>::Schema(),
                               Converter<std::string>::Schema()})}});
}

SchemaLibrary::SchemaLibrary(Spec& spec, Use use)
    : spec_(spec),
      is_for_requests_(use == Use::kRequests),
      is_small_(spec.size() <= kSmallSpecBytes) {}

Value SchemaLibrary::Convert(const Value& schema, std::set<size_t>& uses,
                             const std::string& description) {
  return ConvertPart(schema, {}, uses, description);
}

Value SchemaLibrary::ConvertPart(const Value& schema, std::vector<Value> around,
                                 std::set<size_t>& uses, const std::string& description) {
  around.push_back(schema);
  Keywords keywords = MembersByKey(schema);
  const auto text_of = [&](const char* key) {
    return keywords[key].kind() == Value::Kind::kString ? keywords[key].As<std::string>() : "";
  };
  const bool is_nullable = keywords["nullable"] == true || keywords["x-nullable"] == true;
  const bool is_combined = keywords.contains("$ref") || keywords.contains("allOf") ||
                           keywords.contains("anyOf") || keywords.contains("oneOf");
  const bool may_be_file = keywords["type"] == "file" || keywords["format"] == "binary" ||
                           keywords.contains("contentMediaType");
  const bool is_upload = is_for_requests_ && may_be_file && IsFileSchema(schema);
  ValueWriter out;
  out.BeginObject();
  const std::string note = description.empty() ? text_of("description") : description;
  if (!note.empty() && (is_for_requests_ || is_small_))
    out.Member("description", Excerpt(Trim(note), kMaxNoteBytes));
  // The parts of a combination do not know that the whole may be null.
  const bool wraps = is_nullable && (is_combined || is_upload);
  if (wraps) out.Key("anyOf").BeginArray().Append(Value::Object({{"type", "null"}})).BeginObject();
  if (is_upload) {
    out.Member("anyOf", UploadSchema()["anyOf"]);
  } else {
    WriteTypeAndChoices(keywords, is_nullable && !wraps, out);
    WriteParts(keywords, around, uses, out);
    WriteRequired(keywords["required"], around, out);
  }
  if (is_for_requests_ && !is_upload) {
    WriteBounds(keywords, out);
    for (const char* key : {"format", "pattern"}) {
      if (!text_of(key).empty()) out.Member(key, keywords[key]);
    }
    if (!keywords["default"].is_undefined()) out.Member("default", keywords["default"]);
    // To the runtime, this keyword marks a secret.
    if (keywords["format"] == "password") out.Member("writeOnly", true);
    if (keywords["deprecated"] == true) out.Member("deprecated", true);
  }
  if (wraps) out.EndObject().EndArray();
  return out.EndObject().Finish();
}

void SchemaLibrary::WriteParts(Keywords& keywords, const std::vector<Value>& around,
                               std::set<size_t>& uses, ValueWriter& out) {
  const auto convert = [&](const auto& /*step*/, const Value& part) { return Convert(part, uses); };
  const auto has = [&](const char* key, Value::Kind kind) {
    return keywords[key].kind() == kind && keywords[key].text().size() > 2;
  };
  if (keywords["$ref"].kind() == Value::Kind::kString) {
    try {
      const size_t place = PlaceOf(keywords["$ref"].As<std::string>());
      uses.insert(place);
      out.Member("$ref", "#/$defs/" + definitions_[place].name);
    } catch (const Unsupported&) {
      if (is_for_requests_) throw;
    }
  }
  const auto convert_part = [&](size_t /*at*/, const Value& part) {
    return ConvertPart(part, around, uses);
  };
  for (const char* key : {"allOf", "anyOf", "oneOf"}) {
    if (has(key, Value::Kind::kArray)) out.Member(key, MapElements(keywords[key], convert_part));
  }
  if (has("prefixItems", Value::Kind::kArray))
    out.Member("prefixItems", MapElements(keywords["prefixItems"], convert));
  for (const char* key : {"properties", "patternProperties"}) {
    if (has(key, Value::Kind::kObject)) out.Member(key, MapMembers(keywords[key], convert));
  }
  if (has("items", Value::Kind::kObject)) out.Member("items", Convert(keywords["items"], uses));
  const Value others = keywords["additionalProperties"];
  // Such a schema is the base of others, whose keys it does not list.
  const bool is_base = !keywords["discriminator"].is_undefined() &&
                       keywords["oneOf"].is_undefined() && keywords["anyOf"].is_undefined();
  const bool is_conditional = keywords.contains("if") || keywords.contains("dependentSchemas");
  if (others.kind() == Value::Kind::kObject) {
    out.Member("additionalProperties", Convert(others, uses));
  } else if (others == true || keywords["unevaluatedProperties"] == true || is_base ||
             is_conditional) {
    out.Member("additionalProperties", true);
  }
}

// A request need not have what only the server sets, and a result lacks what is only for requests.
void SchemaLibrary::WriteRequired(const Value& names, const std::vector<Value>& schemas,
                                  ValueWriter& out) {
  if (names.kind() != Value::Kind::kArray) return;
  std::map<std::string, std::vector<Value>> properties;
  for (const Value& schema : WithBases(schemas)) {
    for (const auto& [name, property] : MembersByKey(MemberOf(schema, "properties")))
      properties[name].push_back(property);
  }
  const auto is_marked = [&](const Value& property) {
    return MemberOf(property, is_for_requests_ ? "readOnly" : "writeOnly") == true;
  };
  std::vector<Value> required;
  names.ForEachElement([&](const Value& name) {
    if (name.kind() == Value::Kind::kString &&
        std::ranges::none_of(WithBases(properties[name.As<std::string>()]), is_marked))
      required.push_back(name);
  });
  if (!required.empty()) out.Member("required", required);
}

// Adds the schemas that these take in through `$ref` and `allOf`. The bound ends a cycle.
std::vector<Value> SchemaLibrary::WithBases(std::vector<Value> schemas) {
  static constexpr size_t kMaxBases = 32;
  for (size_t next = 0; next < std::min(schemas.size(), kMaxBases); ++next) {
    const std::string reference = TextIn(schemas[next], "$ref");
    std::ranges::copy(ListIn(schemas[next], "allOf"), std::back_inserter(schemas));
    if (reference.empty()) continue;
    auto target = Result<Value>::Of([&] { return spec_.Target(reference); });
    if (target.ok()) schemas.push_back(target.value());
  }
  return schemas;
}

size_t SchemaLibrary::PlaceOf(const std::string& reference) {
  if (const auto known = places_.find(reference); known != places_.end()) return known->second;
  const Value source = spec_.Target(reference);
  std::string name = reference.substr(reference.find_last_of("/#") + 1, 100);
  std::ranges::replace_if(name, [](char c) { return !IsIdentifierPart(c) || c == '$'; }, '_');
  if (name.empty() || !names_.insert(name).second) name += "-" + std::to_string(places_.size());
  definitions_.push_back({.name = name, .source = source});
  return places_[reference] = definitions_.size() - 1;
}

// A definition is converted only when it is reached, so a chain of references needs no recursion.
const SchemaLibrary::Definition& SchemaLibrary::At(size_t place) {
  Definition& definition = definitions_[place];
  if (!definition.converted.value.is_undefined()) return definition;
  try {
    definition.converted.value = Convert(definition.source, definition.converted.uses);
  } catch (const Unsupported& unsupported) {
    definition.converted = {.value = Value::Object()};
    definition.problem = unsupported.what();
  }
  definition_bytes_ += definition.converted.value.text().size();
  return definition;
}

std::vector<size_t> SchemaLibrary::Reached(const Schema& schema) {
  const size_t most = is_for_requests_ || is_small_ ? kMaxDefinitionBytes : kBriefDefinitionBytes;
  std::vector<size_t> reached(schema.uses.begin(), schema.uses.end());
  std::set<size_t> seen = schema.uses;
  size_t bytes = 0;
  for (size_t next = 0; next < reached.size(); ++next) {
    const Schema& converted = At(reached[next]).converted;
    bytes += converted.value.text().size();
    if (bytes > most && next >= schema.uses.size()) {
      reached.resize(next);
      break;
    }
    for (const size_t place : converted.uses) {
      if (seen.insert(place).second) reached.push_back(place);
    }
  }
  return reached;
}

std::string SchemaLibrary::Complete(const Schema& schema) {
  std::string text(schema.value.text());
  for (const size_t place : Reached(schema)) {
    if (!At(place).problem.empty()) throw Unsupported(At(place).problem);
    text += At(place).converted.value.text();
  }
  // Many operations can each repeat one large part of a description.
  written_bytes_ += text.size();
  if (written_bytes_ > kMaxLibraryBytes)
    throw Error(code::kInvalidOption,
                "its schemas are too large; choose operations with `include`");
  return text;
}

Value SchemaLibrary::Standalone(const Schema& schema) {
  if (schema.uses.empty()) return schema.value;
  std::vector<size_t> places = Reached(schema);
  if (is_small_ && definition_bytes_ <= kSharedDefinitionBytes) {
    places.resize(definitions_.size());
    std::iota(places.begin(), places.end(), 0);
  }
  ValueWriter out;
  out.BeginObject();
  schema.value.ForEachMember(
      [&](std::string_view key, const Value& part) { out.Member(key, part); });
  out.Key("$defs").BeginObject();
  for (const size_t place : places) out.Member(At(place).name, At(place).converted.value);
  return out.EndObject().EndObject().Finish();
}

}  // namespace runsdk::internal::openapi
