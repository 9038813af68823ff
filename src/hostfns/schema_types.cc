#include "hostfns/schema_types.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text/identifier.h"
#include "runsdk/convert.h"
#include "runsdk/plain_json.h"

namespace runsdk::internal {
namespace {

using Kind = Value::Kind;

// Their names could hide a type of the language's, or be hidden by one.
constexpr std::string_view kNamespace = "Types";

std::string TextOr(const Value& value, std::string_view otherwise = "") {
  const bool plain = value.text().starts_with('"');
  return plain ? value.As<std::string>() : std::string(otherwise);
}

// Plain JSON is also the type that it alone has.
std::string LiteralType(const Value& value) {
  return value.text().find(R"({"$runsdk")") == std::string_view::npos ? std::string(value.text())
                                                                      : "unknown";
}

}  // namespace

// Unquoted, a method called `new` would declare a constructor.
std::string PropertyName(std::string_view key) {
  return std::string(IsIdentifier(key) && key != "new" ? key : Value(key).text());
}

std::string DocComment(std::string_view text, std::string_view indent) {
  if (text.empty()) return "";
  std::string out = "/** ";
  for (const char c : text) {
    if (c == '/' && out.back() == '*') out += '\\';
    out += c;
    if (c == '\n') out.append(indent).append(" * ");
  }
  return out + " */";
}

std::string SchemaTypes::NoteOn(const Value& schema) const {
  if (!with_notes_ || schema.kind() != Kind::kObject) return "";
  std::string facts;
  for (const char* keyword : {"deprecated", "format", "pattern", "default", "minimum",
                              "exclusiveMinimum", "maximum", "exclusiveMaximum"}) {
    const Value fact = schema[keyword];
    // Some libraries give each integer the bounds of a safe one.
    const bool idle = fact.kind() == Kind::kBigInt ||
                      (fact.kind() == Kind::kNumber && std::abs(fact.As<double>()) > 1e15);
    if (fact.kind() <= Kind::kNull || idle || fact.text().size() > 80) continue;
    facts.append(facts.empty() ? "" : ", ").append(keyword).append(" ").append(fact.text());
  }
  std::string text = TextOr(schema["description"]);
  if (!facts.empty()) text += text.empty() ? facts : " (" + facts + ")";
  std::ranges::replace(text, '\n', ' ');
  return text.empty() ? "" : DocComment(text) + " ";
}

std::string SchemaTypes::TypeOf(const Value& schema, const Value& outer) {
  roots_ = {SchemaRefs(schema), SchemaRefs(outer)};
  context_.clear();
  references_.clear();
  size_t next = named_.size();
  std::string text = Render(schema).text;
  // One after another, since a chain of references can be longer than the stack is deep.
  for (; next < named_.size(); ++next) {
    const Value definition = named_[next].schema;
    std::string defined = Render(definition, next).text;
    named_[next].text = std::move(defined);
  }
  return text;
}

std::string SchemaTypes::Definitions() const {
  if (named_.empty()) return "";
  std::string out = "declare namespace " + std::string(kNamespace) + " {\n";
  for (const Named& named : named_) {
    out += "  " + NoteOn(named.schema) + "type " + named.name + " = " + named.text + ";\n";
  }
  return out + "}\n";
}

SchemaTypes::Type SchemaTypes::Union(const std::vector<Type>& choices) {
  Type all{.text = "never"};
  std::set<std::string_view> seen = {"never"};
  for (const Type& choice : choices) {
    if (choice.text == "unknown") return {};
    if (!seen.insert(choice.text).second) continue;
    if (seen.size() == 2) {
      all = choice;
    } else {
      all.text += " | " + choice.text;
      all.form = Type::Form::kUnion;
    }
  }
  return all;
}

SchemaTypes::Type SchemaTypes::Intersection(const std::vector<Type>& parts) {
  const auto enclosed = [](const Type& part) {
    return part.form == Type::Form::kUnion ? "(" + part.text + ")" : part.text;
  };
  Type all;
  for (const Type& part : parts) {
    if (part.text == "unknown") continue;
    all = all.text == "unknown"
              ? part
              : Type{enclosed(all) + " & " + enclosed(part), Type::Form::kIntersection};
  }
  return all;
}

std::vector<SchemaTypes::Type> SchemaTypes::RenderEach(const std::vector<Value>& list,
                                                       Alias alias) {
  std::vector<Type> types;
  types.reserve(list.size());
  for (const Value& schema : list) types.push_back(RenderNoted(schema, alias));
  return types;
}

SchemaTypes::Type SchemaTypes::RenderNoted(const Value& schema, Alias alias) {
  Type type = Render(schema, alias);
  if (type.text != "unknown" && type.text != "never") type.text.insert(0, NoteOn(schema));
  return type;
}

SchemaTypes::Type SchemaTypes::Render(const Value& schema, Alias alias) {
  if (schema == false) return {.text = "never"};
  if (schema.kind() != Kind::kObject) return {};
  const std::string special = TextOr(schema["x-runsdk"]);
  if (special == "Date" || special == "Uint8Array" || special == "Blob" || special == "File")
    return {.text = special};
  if (special == "undefined") return {.text = "void"};
  if (special == "Set") return {.text = "Set<" + Render(schema["items"]).text + ">"};
  if (special == "Map") {
    const std::string keys = Render(schema["propertyNames"]).text;
    return {.text = "Map<" + keys + ", " + Render(schema["additionalProperties"]).text + ">"};
  }

  std::vector<Type> parts = RenderEach(ListIn(schema, "allOf"), alias);
  if (const Value reference = schema["$ref"]; !reference.is_undefined())
    parts.push_back(Reference(TextOr(reference, "#none"), alias));
  for (const char* keyword : {"anyOf", "oneOf"}) {
    if (const auto choices = RenderEach(ListIn(schema, keyword), alias); !choices.empty())
      parts.push_back(Union(choices));
  }
  // Beside those, a bare `"type": "object"` says nothing new.
  const Type others = Intersection(parts);
  const Type own = OwnType(schema);
  const bool bare = own.text == "{ [key: string]: unknown }" && others.text != "unknown";
  const Type type = bare ? others : Intersection({own, others});
  // A branch that only says what an object needs lets null through.
  const bool nullable =
      schema["nullable"] == true || (own.text.ends_with(" | null") && others.text != "unknown");
  return nullable ? Union({type, {.text = "null"}}) : type;
}

SchemaTypes::Type SchemaTypes::OwnType(const Value& schema) {
  if (const Value only = schema["const"]; !only.is_undefined()) return {.text = LiteralType(only)};
  std::vector<Type> choices;
  for (const Value& one : ListIn(schema, "enum")) choices.push_back({.text = LiteralType(one)});
  if (!choices.empty()) return Union(choices);

  const auto has = [&](const char* keyword) { return !schema[keyword].is_undefined(); };
  std::vector<Value> names = ListIn(schema, "type");
  if (names.empty()) names = {schema["type"]};
  if (!has("type") && (has("items") || has("prefixItems"))) names = {"array"};
  if (!has("type") && (has("properties") || has("required") || has("additionalProperties")))
    names = {"object"};
  for (const Value& name : names) {
    const bool plain = name == "string" || name == "number" || name == "boolean" || name == "null";
    if (name == "array" || name == "object") {
      choices.push_back(name == "array" ? ArrayType(schema) : ObjectType(schema));
    } else {
      choices.push_back(
          {.text = plain ? TextOr(name) : (name == "integer" ? "number" : "unknown")});
    }
  }
  return Union(choices);
}

SchemaTypes::Type SchemaTypes::ArrayType(const Value& schema) {
  const auto enclosed = [](const Type& type) {
    return type.form == Type::Form::kSimple ? type.text : "(" + type.text + ")";
  };
  // Before `prefixItems`, `items` was the list and `additionalItems` the rest.
  const bool older = schema["items"].kind() == Kind::kArray;
  const Value first = schema[older ? "items" : "prefixItems"];
  const Value rest = schema[older ? "additionalItems" : "items"];
  if (first.kind() != Kind::kArray) return {.text = enclosed(RenderNoted(rest)) + "[]"};

  const Value least = schema["minItems"];
  std::string text;
  double place = 0;
  for (const Type& item : RenderEach(first.As<std::vector<Value>>())) {
    const bool optional = least.kind() == Kind::kNumber && ++place > least.As<double>();
    text += (text.empty() ? "" : ", ") + (optional ? enclosed(item) + "?" : item.text);
  }
  if (rest.kind() == Kind::kObject)
    text += (text.empty() ? "..." : ", ...") + enclosed(Render(rest)) + "[]";
  return {.text = "[" + text + "]"};
}

SchemaTypes::Type SchemaTypes::ObjectType(const Value& schema) {
  std::set<std::string, std::less<>> required;
  for (const Value& name : ListIn(schema, "required")) required.insert(TextOr(name));
  std::string text;
  const auto add = [&](const std::string& member) { text += (text.empty() ? "" : "; ") + member; };
  if (const Value properties = schema["properties"]; properties.kind() == Kind::kObject) {
    properties.ForEachMember([&](std::string_view key, const Value& member) {
      const bool optional = required.erase(std::string(key)) == 0;
      add(NoteOn(member) + PropertyName(key) + (optional ? "?: " : ": ") + Render(member).text);
    });
  }
  const Value additional = schema["additionalProperties"];
  const std::string unlisted =
      additional.kind() == Kind::kObject ? Render(additional).text : "unknown";
  for (const std::string& key : required) add(PropertyName(key) + ": " + unlisted);

  std::vector<Type> others;
  if (const Value patterns = schema["patternProperties"]; patterns.kind() == Kind::kObject) {
    patterns.ForEachMember(
        [&](std::string_view, const Value& member) { others.push_back(Render(member)); });
  }
  if (additional.kind() == Kind::kObject) {
    others.push_back({.text = unlisted});
  } else if (!additional.is_undefined()) {
    others.push_back(Render(additional));
  } else if (text.empty() && others.empty()) {
    // A schema that lists its properties takes no others, even if the list is empty.
    const bool is_closed = !schema["properties"].is_undefined() && schema["allOf"].is_undefined() &&
                           schema["anyOf"].is_undefined() && schema["oneOf"].is_undefined();
    others.push_back({.text = is_closed ? "never" : "unknown"});
  }
  // TypeScript holds the named members to the type of the others, so beside them it must be wide.
  const std::string other = Union(others).text;
  if (text.empty() || other != "never") add("[key: string]: " + (text.empty() ? other : "unknown"));
  return {.text = "{ " + text + " }"};
}

SchemaTypes::Type SchemaTypes::Reference(const std::string& reference, Alias alias) {
  const auto [known, is_new] = references_.try_emplace(reference);
  for (size_t i = 0; is_new && !known->second && i < roots_.size(); ++i) {
    const std::optional<Value> target = roots_[i].Resolve(reference);
    if (!target) continue;
    std::string content(target->text());
    if (content.find(R"("$ref")") != std::string::npos) {
      if (context_.empty()) context_ = roots_[0].Digest() + roots_[1].Digest();
      content += context_;
    }
    const std::string title = target->kind() == Kind::kObject ? TextOr((*target)["title"]) : "";
    const std::string last = reference.substr(reference.find_last_of("/#") + 1);
    const auto [place, unseen] = by_content_.try_emplace(last + " " + content, named_.size());
    if (unseen)
      named_.push_back({.name = FreeName(last.empty() ? title : last), .schema = *target});
    known->second = place->second;
  }
  const std::optional<size_t> found = known->second;
  // A type that is nothing but itself is an error in TypeScript.
  if (!found || (alias && Reaches(*found, *alias))) return {};
  if (alias) named_[*alias].aliases.insert(*found);
  return {.text = std::string(kNamespace) + "." + named_[*found].name};
}

bool SchemaTypes::Reaches(size_t from, size_t to) const {
  std::set<size_t> seen = {from};
  for (std::vector<size_t> ahead = {from}; !ahead.empty();) {
    const Named& named = named_[ahead.back()];
    ahead.pop_back();
    for (const size_t next : named.aliases) {
      if (seen.insert(next).second) ahead.push_back(next);
    }
  }
  return seen.contains(to);
}

std::string SchemaTypes::FreeName(std::string_view wanted) {
  // Letters and digits only, from a capital: no keyword, and no name with a number added below.
  std::string name;
  bool starts_word = true;
  for (const char c : wanted) {
    const bool kept = IsUpper(c) || IsLower(c) || (IsDigit(c) && !name.empty());
    if (kept) name += starts_word && IsLower(c) ? static_cast<char>(c - 'a' + 'A') : c;
    starts_word = !kept;
  }
  if (name.empty()) name = "Root";
  if (name == "Date" || name == "Uint8Array" || name == "Map" || name == "Set" || name == "Blob" ||
      name == "File")
    name += "Type";
  const int count = ++name_counts_[name];
  return count == 1 ? name : name + "_" + std::to_string(count);
}

}  // namespace runsdk::internal
