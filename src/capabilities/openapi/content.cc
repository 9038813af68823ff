#include "capabilities/openapi/content.h"

#include <algorithm>

#include "base/net/headers.h"
#include "base/net/url.h"
#include "base/text/utf8.h"
#include "base/value/parts.h"
#include "runsdk/plain_json.h"

namespace runsdk::internal::openapi {
namespace {

constexpr char kJsonType[] = "application/json";
constexpr char kFormType[] = "application/x-www-form-urlencoded";
constexpr char kMultipartType[] = "multipart/form-data";

struct Media {
  std::string type;
  Value described;
};

// The members of a Content Object, in their order, with plain JSON first.
std::vector<Media> MediaIn(const Value& content) {
  std::vector<Media> all;
  if (content.kind() != Value::Kind::kObject) return all;
  content.ForEachMember([&](std::string_view type, const Value& described) {
    if (IsHeaderValue(type)) all.push_back({.type = std::string(type), .described = described});
  });
  std::ranges::stable_partition(all, [](const Media& one) { return one.type == kJsonType; });
  return all;
}

// Swagger's `consumes` or `produces` as a Content Object.
Value ContentOfSwagger(const Spec& spec, const Value& definition, const char* key,
                       const Value& schema) {
  const Value own = MemberOf(definition, key);
  const Value types = own.kind() == Value::Kind::kArray ? own : spec[key];
  std::map<std::string, Value> content;
  for (const Value& type : ListIn(Value::Object({{key, types}}), key)) {
    if (type.kind() == Value::Kind::kString)
      content[type.As<std::string>()] = Value::Object({{"schema", schema}});
  }
  if (content.empty()) content["*/*"] = Value::Object({{"schema", schema}});
  return content;
}

Value FollowedIfPossible(Spec& spec, const Value& part) {
  auto target = Result<Value>::Of([&] { return spec.Followed(part); });
  return target.ok() ? target.value() : Value();
}

// Generators write */* where the code takes or gives JSON.
bool IsJson(Spec& spec, const Media& media) {
  const Value given = MemberOf(media.described, "schema");
  const Value schema = FollowedIfPossible(spec, given);
  if (IsFileSchema(schema)) return false;
  return IsJsonMediaType(media.type) ||
         (BareMediaType(media.type) == "*/*" && !given.is_undefined() &&
          MemberOf(schema, "type") != "string");
}

void FindFields(Spec& spec, const Value& given, std::set<const char*>& seen, Body& body) {
  static constexpr size_t kMaxParts = 100;
  const Value schema = spec.Followed(given);
  if (seen.size() > kMaxParts || !seen.insert(schema.text().data()).second) return;
  for (const auto& [name, property] : MembersByKey(MemberOf(schema, "properties"))) {
    const Value target = spec.Followed(property);
    std::vector<Value> forms = ListIn(target, "anyOf");
    forms.insert(forms.end(), {target, spec.Followed(MemberOf(target, "items"))});
    body.fields[name].is_file |= std::ranges::any_of(forms, IsFileSchema);
  }
  for (const char* key : {"allOf", "anyOf", "oneOf"}) {
    for (const Value& part : ListIn(schema, key)) FindFields(spec, part, seen, body);
  }
}

void ReadFields(Spec& spec, const Value& described, Body& body) {
  std::set<const char*> seen;
  FindFields(spec, MemberOf(described, "schema"), seen, body);
  for (const auto& [name, encoding] : MembersByKey(MemberOf(described, "encoding"))) {
    Field& field = body.fields[name];
    const std::string type = TextIn(encoding, "contentType");
    if (IsHeaderValue(type) && type.find_first_of(",*") == std::string::npos)
      field.media_type = type;
    if (spec.is_swagger() || !TextIn(encoding, "style").empty() ||
        !MemberOf(encoding, "explode").is_undefined())
      field.style = StyleOf(encoding, spec.is_swagger(), /*is_form=*/true);
  }
}

// The converted schema of one successful response, or `undefined` if it has no content.
Value ReadSuccess(Spec& spec, SchemaLibrary& library, const std::vector<Media>& all,
                  Operation& operation, std::set<size_t>& uses) {
  using Gives = Operation::Gives;
  if (all.empty()) return {};
  const auto json = std::ranges::find_if(all, [&](const Media& one) { return IsJson(spec, one); });
  const Media& media = json == all.end() ? all[0] : *json;
  const Value given = MemberOf(media.described, "schema");
  const Value schema = FollowedIfPossible(spec, given);
  Gives gives = Gives::kFile;
  if (json != all.end()) {
    gives = Gives::kJson;
  } else if (!IsFileSchema(schema) && media.type.find('*') != std::string::npos) {
    gives = Gives::kUnknown;
  } else if (!IsFileSchema(schema) &&
             (IsTextMediaType(media.type) || MemberOf(schema, "type") == "string")) {
    gives = Gives::kText;
  }
  // If the statuses give different things, each response's own type decides.
  const bool is_first = operation.headers.emplace("accept", media.type).second;
  operation.gives = is_first || operation.gives == gives ? gives : Gives::kUnknown;
  if (gives == Gives::kFile) return Converter<Blob>::Schema();
  return gives == Gives::kText ? Converter<std::string>::Schema() : library.Convert(given, uses);
}

}  // namespace

Style StyleOf(const Value& described, bool is_swagger, bool is_form) {
  const std::string name = TextIn(described, is_swagger ? "collectionFormat" : "style");
  const Value explode = MemberOf(described, "explode");
  const bool is_plain = name.empty() || name == "form" || name == "simple" || name == "csv";
  Style style{.explode = is_swagger ? name == "multi" : is_form && is_plain};
  if (!is_swagger && explode.kind() == Value::Kind::kBoolean) style.explode = explode == true;
  if (name == "spaceDelimited" || name == "ssv") {
    style.delimiter = " ";
  } else if (name == "pipeDelimited" || name == "pipes") {
    style.delimiter = "|";
  } else if (name == "tsv") {
    style.delimiter = "\t";
  } else if (name == "deepObject" && is_form) {
    style.kind = Style::Kind::kDeepObject;
  } else if ((name == "label" || name == "matrix") && !is_form) {
    style.kind = name == "label" ? Style::Kind::kLabel : Style::Kind::kMatrix;
  } else if (!is_plain && name != "multi") {
    throw Unsupported("it has a parameter of the unknown style " + Excerpt(name, 50));
  }
  return style;
}

Value RequestBodyOfSwagger(const Spec& spec, const Value& definition,
                           const std::vector<Value>& parameters) {
  std::map<std::string, Value> fields;
  std::vector<std::string> required;
  bool has_file = false;
  for (const Value& parameter : parameters) {
    if (parameter["in"] == "body") {
      return Value::Object(
          {{"required", parameter["required"]},
           {"description", parameter["description"]},
           {"content", ContentOfSwagger(spec, definition, "consumes", parameter["schema"])}});
    }
    if (parameter["in"] != "formData") continue;
    fields[TextIn(parameter, "name")] = parameter;
    if (parameter["required"] == true) required.push_back(TextIn(parameter, "name"));
    has_file |= IsFileSchema(parameter) || IsFileSchema(parameter["items"]);
  }
  if (fields.empty()) return {};
  // A parameter is its own schema, and has its own style.
  const Value schema =
      Value::Object({{"type", "object"}, {"properties", fields}, {"required", required}});
  const Value consumed = ContentOfSwagger(spec, definition, "consumes", {});
  const bool is_multipart =
      has_file || (!consumed[kMultipartType].is_undefined() && consumed[kFormType].is_undefined());
  const Value media = Value::Object({{"schema", schema}, {"encoding", fields}});
  return Value::Object(
      {{"required", !required.empty()},
       {"content", Value::Object({{is_multipart ? kMultipartType : kFormType, media}})}});
}

Value ReadBody(Spec& spec, SchemaLibrary& library, const Value& request_body, Operation& operation,
               std::set<size_t>& uses) {
  std::vector<Media> all = MediaIn(MemberOf(request_body, "content"));
  // The parts of any other multipart body would have to be written by the script.
  std::erase_if(all, [](const Media& one) {
    const std::string type = BareMediaType(one.type);
    return type.starts_with("multipart/") && type != kMultipartType;
  });
  if (all.empty()) throw Unsupported("its body has no media type that runsdk can write");
  const auto find = [&](const char* type) {
    return std::ranges::find_if(all,
                                [&](const Media& one) { return BareMediaType(one.type) == type; });
  };
  Body& body = operation.body;
  auto chosen = std::ranges::find_if(all, [&](const Media& one) { return IsJson(spec, one); });
  if (chosen != all.end()) {
    const bool is_pattern = chosen->type.find('*') != std::string::npos;
    body = {.kind = Body::Kind::kJson, .media_types = {is_pattern ? kJsonType : chosen->type}};
  } else if (chosen = find(kMultipartType); chosen != all.end()) {
    body = {.kind = Body::Kind::kMultipart, .media_types = {kMultipartType}};
  } else if (chosen = find(kFormType); chosen != all.end()) {
    body = {.kind = Body::Kind::kForm, .media_types = {kFormType}};
  } else {
    body.kind = Body::Kind::kRaw;
    for (const Media& one : all) body.media_types.push_back(one.type);
    return Value::Object({{"description", "The content, as " + Excerpt(all[0].type, 100)},
                          {"anyOf", UploadSchema()["anyOf"]}});
  }
  if (body.kind != Body::Kind::kJson) ReadFields(spec, chosen->described, body);
  return library.Convert(MemberOf(chosen->described, "schema"), uses,
                         TextIn(request_body, "description"));
}

Schema ReadResult(Spec& spec, SchemaLibrary& library, const Value& definition,
                  Operation& operation) {
  auto responses = MembersByKey(MemberOf(definition, "responses"));
  const bool has_success = std::ranges::any_of(responses, [](const auto& named) {
    return named.first.starts_with('2') || named.first.starts_with('3');
  });
  Schema result;
  std::vector<Value> forms;
  const auto add = [&](const Value& form) {
    if (std::ranges::count(forms, form) == 0) forms.push_back(form);
  };
  for (const auto& [status, given] : responses) {
    if (status == "302" || status == "303" || status == "307") {
      operation.redirects.insert(std::stoi(status));
      add(Value::Parse(R"({"type":"object","required":["status","location"],"properties":)"
                       R"({"status":{"type":"integer"},"location":{"type":"string"}}})"));
    }
    if (!status.starts_with('2') && (has_success || status != "default")) continue;
    const Value response = FollowedIfPossible(spec, given);
    Value content = MemberOf(response, "content");
    if (spec.is_swagger() && !MemberOf(response, "schema").is_undefined())
      content = ContentOfSwagger(spec, definition, "produces", response["schema"]);
    const Value form = ReadSuccess(spec, library, MediaIn(content), operation, result.uses);
    // Many descriptions leave out a body that there is.
    const Value empty =
        status == "204" ? Value::Object({{"x-runsdk", "undefined"}}) : Value::Object();
    add(form.is_undefined() ? empty : form);
  }
  if (operation.gives == Operation::Gives::kJson &&
      operation.headers["accept"].find('*') != std::string::npos)
    operation.headers["accept"] = kJsonType;
  if (operation.method == "HEAD")
    return {.value = Converter<std::map<std::string, std::string>>::Schema()};
  if (forms.size() == 1) result.value = forms[0];
  if (forms.size() > 1) result.value = Value::Object({{"anyOf", forms}});
  return result;
}

}  // namespace runsdk::internal::openapi
