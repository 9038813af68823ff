#include "hostfns/schema_shapes.h"

#include <algorithm>

#include "base/value/parts.h"
#include "runsdk/convert.h"

namespace runsdk::internal {
namespace {

constexpr size_t kMaxForms = 1024;
constexpr int kMaxSchemaDepth = 64;

// Gives a lone value as a list of one, and an absent one as an empty list.
std::vector<Value> OneOrMany(const Value& value) {
  if (value.kind() == Value::Kind::kArray) return value.As<std::vector<Value>>();
  return value.is_undefined() ? std::vector<Value>() : std::vector{value};
}

std::vector<std::string> StringsOf(const Value& value) {
  std::vector<std::string> strings;
  for (const Value& one : OneOrMany(value)) {
    if (one.kind() == Value::Kind::kString) strings.push_back(one.As<std::string>());
  }
  return strings;
}

// The keys that a schema has only under some condition are known all the same.
void AddConditionalKeys(const Value& schema, SchemaPart& part, int depth) {
  if (depth > kMaxSchemaDepth) return;
  auto keywords = MembersByKey(schema);
  if (depth > 0) {
    for (const auto& [key, unused] : MembersByKey(keywords["properties"]))
      part.more_keys.insert(key);
    for (const char* list : {"allOf", "anyOf", "oneOf"}) {
      for (const Value& one : OneOrMany(keywords[list])) AddConditionalKeys(one, part, depth + 1);
    }
    if (!keywords["$ref"].is_undefined()) part.allows_other_keys = true;
  }
  for (const char* branch : {"if", "then", "else"}) {
    if (keywords.contains(branch)) AddConditionalKeys(keywords[branch], part, depth + 1);
  }
  for (const char* table : {"dependentSchemas", "dependencies"}) {
    for (const auto& [key, one] : MembersByKey(keywords[table]))
      AddConditionalKeys(one, part, depth + 1);
  }
}

SchemaPart ReadPart(const Value& schema) {
  SchemaPart part;
  bool conditional = false;
  schema.ForEachMember([&](std::string_view keyword, const Value& value) {
    if (keyword == "properties") {
      part.properties = MembersByKey(value);
      part.lists_properties = true;
    } else if (keyword == "required") {
      part.required = StringsOf(value);
      part.more_keys.insert(part.required.begin(), part.required.end());
    } else if (keyword == "x-runsdk-keys") {
      part.checks_own_keys = value == true;
      for (const std::string& key : StringsOf(value)) part.more_keys.insert(key);
    } else if (keyword == "additionalProperties" || keyword == "unevaluatedProperties") {
      part.allows_other_keys |= value != false;
      if (value != false) part.others = value;
    } else if (keyword == "patternProperties") {
      part.allows_other_keys = true;
    } else if (keyword == "prefixItems" ||
               (keyword == "items" && value.kind() == Value::Kind::kArray)) {
      part.first_items = OneOrMany(value);
    } else if (keyword == "items" || keyword == "additionalItems") {
      part.items = value;
    } else if (keyword == "type" || keyword == "x-runsdk") {
      for (const std::string& type : StringsOf(value)) part.types.insert(type);
    } else if (keyword == "const" || keyword == "enum") {
      part.choices = keyword == "enum" ? OneOrMany(value) : std::vector{value};
    } else if (keyword == "format") {
      part.is_decimal = value == "decimal";
    } else {
      conditional |= keyword == "if" || keyword.starts_with("dependen");
    }
  });
  if (conditional) AddConditionalKeys(schema, part, 0);
  return part;
}

SchemaShape Tidy(SchemaShape shape) {
  for (SchemaForm& form : shape) {
    std::ranges::sort(form);
    form.erase(std::ranges::unique(form).begin(), form.end());
  }
  std::ranges::sort(shape);
  shape.erase(std::ranges::unique(shape).begin(), shape.end());
  return shape;
}

SchemaShape AsOneForm(const SchemaShape& shape) {
  SchemaForm all;
  for (const SchemaForm& form : shape) all.insert(all.end(), form.begin(), form.end());
  return Tidy({all});
}

// Past kMaxForms, the forms of each side count as one, which knows the keys of them all.
SchemaShape Both(const SchemaShape& a, const SchemaShape& b) {
  if (a.size() > 1 && b.size() > 1 && a.size() * b.size() > kMaxForms)
    return Both(AsOneForm(a), AsOneForm(b));
  SchemaShape both;
  for (const SchemaForm& first : a) {
    for (const SchemaForm& second : b) {
      SchemaForm& form = both.emplace_back(first);
      form.insert(form.end(), second.begin(), second.end());
    }
  }
  return Tidy(std::move(both));
}

bool AllowsKind(const SchemaPart& part, Value::Kind kind) {
  const auto has_kind = [&](const Value& choice) { return choice.kind() == kind; };
  if (!part.choices.empty() && std::ranges::none_of(part.choices, has_kind)) return false;
  const auto is = [&](std::string_view type) { return part.types.contains(type); };
  if (part.types.empty()) return true;
  if (kind == Value::Kind::kString) return is("string") || part.is_decimal;
  if (kind == Value::Kind::kObject || kind == Value::Kind::kMap) return is("object") || is("Map");
  return is("array") || is("Set");
}

}  // namespace

const SchemaShape& SchemaShapes::Of(const Value& schema) {
  static const auto& kAnything = *new SchemaShape(1);
  if (schema.kind() != Value::Kind::kObject || depth_ > kMaxSchemaDepth) return kAnything;
  // A schema that is made of itself finds this first entry.
  const auto [known, is_new] = shapes_.try_emplace(schema.text().data(), schema, kAnything);
  if (is_new) {
    ++depth_;
    known->second.second = Read(schema);
    --depth_;
  }
  return known->second.second;
}

SchemaShape SchemaShapes::Read(const Value& schema) {
  SchemaPart& part = *parts_.emplace_back(std::make_unique<SchemaPart>(ReadPart(schema)));
  SchemaShape shape{{&part}};
  schema.ForEachMember([&](std::string_view keyword, const Value& value) {
    if (keyword == "$ref" && value.kind() == Value::Kind::kString) {
      std::optional<Value> target = refs_.Resolve(value.As<std::string>());
      if (!target) target = outer_refs_.Resolve(value.As<std::string>());
      if (target) shape = Both(shape, Of(*target));
      if (!target) part.allows_other_keys = true;
    } else if (keyword == "allOf") {
      for (const Value& one : OneOrMany(value)) shape = Both(shape, Of(one));
    } else if (keyword == "anyOf" || keyword == "oneOf") {
      SchemaShape either;
      for (const Value& one : OneOrMany(value)) {
        if (one != false) std::ranges::copy(Of(one), std::back_inserter(either));
      }
      shape = Both(shape, either);
    }
  });
  return shape;
}

template <class Select>
SchemaShape SchemaShapes::Below(const SchemaShape& shape, const Select& select) {
  SchemaShape below;
  for (const SchemaForm& form : shape) {
    SchemaShape of_form(1);
    for (const SchemaPart* part : form) of_form = Both(of_form, Of(select(*part)));
    std::ranges::move(of_form, std::back_inserter(below));
  }
  return Tidy(std::move(below));
}

SchemaShape SchemaShapes::OfMember(const SchemaShape& shape, std::string_view key) {
  return Below(shape, [&](const SchemaPart& part) {
    const auto found = part.properties.find(key);
    return found == part.properties.end() ? part.others : found->second;
  });
}

SchemaShape SchemaShapes::OfElement(const SchemaShape& shape, size_t position) {
  return Below(shape, [&](const SchemaPart& part) {
    return position < part.first_items.size() ? part.first_items[position] : part.items;
  });
}

SchemaShape FormsOfKind(const SchemaShape& shape, Value::Kind kind) {
  SchemaShape fitting;
  std::ranges::copy_if(shape, std::back_inserter(fitting), [&](const SchemaForm& form) {
    return std::ranges::all_of(form, [&](const auto* part) { return AllowsKind(*part, kind); });
  });
  return fitting;
}

}  // namespace runsdk::internal
