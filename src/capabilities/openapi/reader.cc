#include "capabilities/openapi/reader.h"

#include <algorithm>

#include "base/model/arguments.h"
#include "base/net/url.h"
#include "base/os/crypto.h"
#include "base/text/encoding.h"
#include "base/text/strings.h"
#include "base/text/utf8.h"
#include "base/value/parts.h"
#include "capabilities/fetch/request.h"
#include "capabilities/openapi/content.h"
#include "capabilities/openapi/paths.h"
#include "capabilities/openapi/servers.h"
#include "runsdk/plain_json.h"

namespace runsdk::internal::openapi {
namespace {

using Place = Parameter::Place;

// The operation's summary and the first paragraph of its description, as far as it has them.
std::vector<std::string> TextsOfOperation(const Listed& listed) {
  static constexpr size_t kMaxBytes = 400;
  std::vector<std::string> texts;
  for (const char* key : {"summary", "description"}) {
    const std::string whole(Trim(TextIn(listed.definition, key)));
    const std::string first = Excerpt(whole.substr(0, whole.find("\n\n")), kMaxBytes);
    if (!first.empty() && std::ranges::count(texts, first) == 0) texts.push_back(first);
  }
  return texts;
}

// A policy's path could not name a key that has a dot or is a number. Where keys clash, the one of
// the path stays, and the others get their place added, so that no key means two things.
void AssignKeys(std::vector<Parameter>& parameters, bool has_body) {
  std::map<std::string, int> holders{{"body", has_body ? 1 : 0}, {"__proto__", 1}};
  for (Parameter& parameter : parameters) {
    parameter.key = (PositionOf(parameter.name) ? "_" : "") + parameter.name;
    std::ranges::replace(parameter.key, '.', '_');
    ++holders[parameter.key];
  }
  std::set<std::string> taken{"__proto__"};
  if (has_body) taken.insert("body");
  for (Parameter& parameter : parameters) {
    const bool stays = parameter.place == Place::kPath && !taken.contains(parameter.key);
    if (holders[parameter.key] > 1 && !stays)
      parameter.key += "_" + Value(parameter.place).As<std::string>();
    if (!taken.insert(parameter.key).second)
      throw Unsupported("two of its parameters would be called " + Excerpt(parameter.key, 100));
  }
}

}  // namespace

OperationReader::OperationReader(Spec& spec, const OpenApiOptions& options,
                                 const std::optional<Credential>& credential)
    : spec_(spec),
      options_(options),
      requests_(spec, SchemaLibrary::Use::kRequests),
      results_(spec, SchemaLibrary::Use::kResults) {
  for (const auto& [name, value] : options.headers) {
    if (!IsHeaderForScripts(LowerCase(name)) || !IsHeaderValue(value))
      throw Error(code::kInvalidOption, "the header " + Excerpt(name, 100) + " cannot be sent");
    own_headers_.insert(LowerCase(name));
  }
  if (!credential) return;
  own_headers_.insert({"authorization", "range", LowerCase(credential->header)});
  if (!credential->query.empty()) own_query_.insert(LowerCase(credential->query));
}

// An operation's own parameters replace those of its path that have the same name and place.
std::vector<Value> OperationReader::ParametersOf(const Listed& listed) {
  std::vector<Value> all;
  std::map<std::pair<std::string, std::string>, size_t> positions;
  const auto add = [&](const Value& parameter) {
    const std::string place = TextIn(parameter, "in");
    const std::string name = TextIn(parameter, "name");
    if (place.empty() || (name.empty() && place != "body"))
      throw Unsupported("one of its parameters lacks `name` or `in`");
    const std::string key = place == "header" ? LowerCase(name) : name;
    const auto [found, is_new] =
        positions.try_emplace({place, place == "body" ? "" : key}, all.size());
    all.resize(positions.size());
    all[found->second] = parameter;
  };
  const std::vector<std::string> in_path = ParametersInPath(listed.path);
  // Some descriptions forget to list a parameter of the path.
  for (const std::string& name : in_path) {
    add(Value::Object({{"name", name}, {"in", "path"}}));
  }
  for (const Value* owner : {&listed.item, &listed.definition}) {
    for (const Value& given : ListIn(*owner, "parameters")) {
      const Value parameter = spec_.Followed(given);
      if (MemberOf(parameter, "in") != "path" ||
          std::ranges::count(in_path, TextIn(parameter, "name")) > 0)
        add(parameter);
    }
  }
  return all;
}

// Returns nothing for a parameter that scripts may not set.
std::optional<Parameter> OperationReader::ReadParameter(const Value& given,
                                                        const Operation& operation) const {
  auto place = Result<Place>::Of([&] { return given["in"].As<Place>(); });
  if (!place.ok()) throw Unsupported("it has a parameter in " + Excerpt(TextIn(given, "in"), 50));
  Parameter parameter{.name = TextIn(given, "name"), .place = place.value()};
  parameter.required = parameter.place == Place::kPath || given["required"] == true;
  const std::string name = LowerCase(parameter.name);
  const bool is_header = parameter.place == Place::kHeader;
  const bool is_cookie = parameter.place == Place::kCookie;
  const bool is_query = parameter.place == Place::kQuery;
  if ((is_header && own_headers_.contains(name)) ||
      (is_cookie && own_headers_.contains("cookie")) ||
      (is_header && (name == "content-length" || name == "accept-encoding")) ||
      (is_query && operation.reserved.contains(name)))
    return std::nullopt;
  if ((is_header && !IsHeaderForScripts(name)) || (is_cookie && !IsHeaderName(name)) ||
      (is_query && name == "_method")) {
    if (!parameter.required) return std::nullopt;
    throw Unsupported("it needs " + Excerpt(parameter.name, 100) + ", which scripts may not set");
  }
  parameter.style = StyleOf(given, spec_.is_swagger(), is_query || is_cookie);
  for (const auto& [type, media] : MembersByKey(given["content"])) {
    if (IsJsonMediaType(type)) parameter.style.kind = Style::Kind::kJson;
  }
  return parameter;
}

Value OperationReader::SchemaOfParameter(const Value& given, std::set<size_t>& uses) {
  Value schema = given["schema"];
  for (const auto& [type, media] : MembersByKey(given["content"]))
    schema = MemberOf(media, "schema");
  // In Swagger 2, a parameter is its own schema.
  return requests_.Convert(schema.is_undefined() ? given : schema, uses,
                           TextIn(given, "description"));
}

Described OperationReader::Read(const Listed& listed) {
  if (listed.definition.kind() != Value::Kind::kObject) throw Unsupported("it is not an object");
  if (listed.method == "TRACE") throw Unsupported("scripts may not use TRACE");
  const std::vector<std::string> texts = TextsOfOperation(listed);
  Described read{.operation = {.method = listed.method,
                               .server = ServerFor(spec_, listed, options_),
                               .reserved = own_query_},
                 .description = (texts.empty() ? "" : texts[0] + "\n") + listed.Title()};
  if (listed.definition["deprecated"] == true) read.description += " (Deprecated.)";
  Operation& operation = read.operation;
  SetPath(listed.path, operation);

  const std::vector<Value> given = ParametersOf(listed);
  std::vector<Value> schemas;
  for (const Value& one : given) {
    if (spec_.is_swagger() && (one["in"] == "body" || one["in"] == "formData")) continue;
    if (std::optional<Parameter> parameter = ReadParameter(one, operation)) {
      operation.parameters.push_back(std::move(*parameter));
      schemas.push_back(SchemaOfParameter(one, read.input.uses));
    }
  }
  Value body = spec_.is_swagger() ? RequestBodyOfSwagger(spec_, listed.definition, given)
                                  : spec_.Followed(listed.definition["requestBody"]);
  const bool needs_body = MemberOf(body, "required") == true;
  if (IsReadingMethod(listed.method) && needs_body)
    throw Unsupported("it needs a body, which " + listed.method + " cannot have");
  const bool has_body = !IsReadingMethod(listed.method) &&
                        (needs_body || !MembersByKey(MemberOf(body, "content")).empty());
  AssignKeys(operation.parameters, has_body);

  ValueWriter input;
  input.BeginObject().Member("type", "object");
  // In the function's description, the longer text would drown the summary for a search.
  if (texts.size() > 1) input.Member("description", texts[1]);
  input.Key("properties").BeginObject();
  std::vector<std::string> required;
  for (size_t i = 0; i < schemas.size(); ++i) {
    input.Member(operation.parameters[i].key, schemas[i]);
    if (operation.parameters[i].required) required.push_back(operation.parameters[i].key);
  }
  if (has_body) input.Member("body", ReadBody(spec_, requests_, body, operation, read.input.uses));
  if (has_body && needs_body) required.emplace_back("body");
  read.input.value = input.EndObject().Member("required", required).EndObject().Finish();
  const std::string input_text = requests_.Complete(read.input);

  read.result = ReadResult(spec_, results_, listed.definition, operation);
  results_.Complete(read.result);
  for (const auto& [name, value] : options_.headers) operation.headers[LowerCase(name)] = value;
  read.version =
      ToHex(Digest({Value(operation).text(), read.description, input_text}).substr(0, 16));
  return read;
}

}  // namespace runsdk::internal::openapi
