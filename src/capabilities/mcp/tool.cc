#include "capabilities/mcp/tool.h"

#include <algorithm>
#include <cmath>

#include "base/model/arguments.h"
#include "base/model/limits.h"
#include "base/net/mcp_protocol.h"
#include "base/net/url.h"
#include "base/text/encoding.h"
#include "base/text/strings.h"
#include "base/text/utf8.h"
#include "base/value/parts.h"
#include "base/value/sketch.h"

namespace runsdk::internal::mcp {
namespace {

constexpr size_t kMaxToolTextBytes = 8192;

std::vector<Value> TypesOf(const Value& schema) {
  const Value type = MemberOf(schema, "type");
  return type.kind() == Value::Kind::kString ? std::vector{type} : ListIn(schema, "type");
}

bool HasType(const Value& value, const Value& type) {
  switch (value.kind()) {
    case Value::Kind::kNumber:
      return type == "number" ||
             (type == "integer" && std::trunc(value.As<double>()) == value.As<double>());
    case Value::Kind::kBigInt:
      return type == "number" || type == "integer";
    case Value::Kind::kString:
      return type == "string";
    case Value::Kind::kBoolean:
      return type == "boolean";
    case Value::Kind::kArray:
      return type == "array";
    case Value::Kind::kObject:
      return type == "object";
    default:
      return type == "null";
  }
}

void CheckMembers(const Value& object, const Value& schema) {
  const auto declared = MembersByKey(schema["properties"]);
  const auto given = MembersByKey(object);
  std::set<std::string> required;
  for (const Value& name : ListIn(schema, "required")) {
    if (name.kind() == Value::Kind::kString) required.insert(name.As<std::string>());
  }
  for (const std::string& name : required) {
    if (!given.contains(name)) throw ValueMismatch("it is missing").At(name);
  }
  for (const auto& [name, member] : given) {
    const bool left_out = member.kind() == Value::Kind::kNull && !required.contains(name);
    if (declared.contains(name) && !left_out)
      AtStep(name, [&] { CheckOutline(member, declared.at(name)); });
  }
}

// `path` is unset once something other than `properties` has led here.
void FindMirrored(const Value& schema, const std::optional<std::vector<std::string>>& path,
                  Tool& tool) {
  if (schema.kind() == Value::Kind::kArray)
    schema.ForEachElement([&](const Value& part) { FindMirrored(part, std::nullopt, tool); });
  if (schema.kind() != Value::Kind::kObject) return;
  schema.ForEachMember([&](std::string_view key, const Value& member) {
    if (key == "properties" && member.kind() == Value::Kind::kObject) {
      member.ForEachMember([&](std::string_view name, const Value& property) {
        auto further = path;
        if (further) further->emplace_back(name);
        FindMirrored(property, further, tool);
      });
    } else if (key == "x-mcp-header") {
      const std::string name = LowerCase(TextIn(schema, key));
      auto types = TypesOf(schema);
      std::erase(types, Value("null"));
      const bool is_simple = !types.empty() && std::ranges::all_of(types, [](const Value& type) {
        return type == "string" || type == "integer" || type == "boolean";
      });
      if (!path || path->empty() || !is_simple || !IsHeaderName(name) ||
          std::ranges::any_of(tool.mirrored, [&](const auto& one) { return one.first == name; }))
        throw ValueMismatch("its x-mcp-header " + Sketch(member, 60) + " is not allowed");
      tool.mirrored.emplace_back(name, *path);
    } else if (key != "default" && key != "const" && key != "enum" && key != "examples") {
      FindMirrored(member, std::nullopt, tool);
    }
  });
}

std::string HeaderText(const std::string& text) {
  const bool is_plain = IsHeaderValue(text) && text.find('\t') == std::string::npos &&
                        !text.starts_with(' ') && !text.ends_with(' ') &&
                        !(text.starts_with("=?base64?") && text.ends_with("?="));
  if (is_plain) return text;
  return "=?base64?" + ToBase64(text, Base64::kPadded) + "?=";
}

bool HasJsonText(const Value& block) {
  auto parsed = Result<Value>::Of([&] { return ParsePlainJson(TextIn(block, "text")); });
  return parsed.ok() && (parsed.value().kind() == Value::Kind::kObject ||
                         parsed.value().kind() == Value::Kind::kArray);
}

// Servers repeat structured content as text for older clients: all of it, or its only member.
bool IsCopyOf(const std::string& text, const Value& structured) {
  auto parsed = Result<Value>::Of([&] { return ParsePlainJson(text); });
  const auto is_copy = [&](const Value& part) {
    return part == Value(text) || (parsed.ok() && part == parsed.value());
  };
  if (is_copy(structured)) return true;
  const auto members = MembersByKey(structured);
  return members.size() == 1 && is_copy(members.begin()->second);
}

}  // namespace

Tool Tool::Read(const Value& definition, const McpServer& server) {
  Tool tool{.name = TextIn(definition, "name"), .definition = definition};
  if (tool.name.empty()) throw ValueMismatch("it has no name");
  tool.returns_json_text =
      !server.raw_text && definition["outputSchema"].kind() <= Value::Kind::kNull;
  // The same tool of another program is another tool.
  tool.version = DigestOf(
      Value::Array({server.command, server.args, server.cwd, server.url, tool.name,
                    definition["title"], definition["description"], definition["inputSchema"],
                    definition["outputSchema"], definition["annotations"]}));
  if (!server.url.empty())
    FindMirrored(definition["inputSchema"], std::vector<std::string>(), tool);
  return tool;
}

HostFunction Tool::ToFunction(const McpServer& server) const {
  const Value hints = server.trusted ? definition["annotations"] : Value();
  const bool reads = MemberOf(hints, "readOnlyHint") == true;
  const bool destroys = server.trusted && MemberOf(hints, "destructiveHint") != false;
  const std::string description = TextIn(definition, "description");
  const Value input = definition["inputSchema"].kind() == Value::Kind::kObject
                          ? definition["inputSchema"]
                          : Value::Object({{"type", "object"}});
  const auto check = [input](const CallInfo&, const Value& args, const Callback<Value>& done) {
    auto given = args.As<std::vector<Value>>();
    while (!given.empty() && given.back().is_undefined()) given.pop_back();
    if (given.size() > 1) throw ValueMismatch("too many arguments: it takes one object");
    try {
      const Value plain = given.empty() ? Value::Object() : ParsePlainJson(PlainJson(given[0]));
      if (plain.kind() != Value::Kind::kObject) throw ValueMismatch::Expected("an object", plain);
      CheckOutline(plain, input);
      done(Value::Array({plain}));
    } catch (const ValueMismatch& mismatch) {
      throw mismatch.At("input");
    } catch (const Error&) {
      throw ValueMismatch("input: it is nested too deeply");
    }
  };
  return {
      .options = {.description =
                      Excerpt(description.empty() ? TextIn(definition, "title") : description,
                              kMaxToolTextBytes),
                  .effect =
                      reads ? Effect::kRead : (destroys ? Effect::kDestructive : Effect::kWrite),
                  .idempotent = MemberOf(hints, "idempotentHint") == true,
                  .labels = server.labels,
                  .asks_without_policy = !reads,
                  .version = version,
                  .parameters = {"input"},
                  // Each progress gives a call the server's timeout_ms anew, so only that counts.
                  .timeout_ms = kLongestTimeoutMs,
                  .unknown_keys = server.unknown_keys},
      .parameters_schema = Value::Object({{"prefixItems", Value::Array({input})},
                                          {"minItems", ListIn(input, "required").empty() ? 0 : 1}}),
      .result_schema = definition["outputSchema"],
      .anonymous_parameters = true,
      .check = check,
      .returns_json_text = returns_json_text,
      .returns_content = true};
}

Headers Tool::HeadersFor(const Value& arguments) const {
  Headers headers{{"mcp-name", HeaderText(name)}};
  for (const auto& [header, path] : mirrored) {
    Value value = arguments;
    for (const std::string& step : path) value = MemberOf(value, step);
    if (value.kind() <= Value::Kind::kNull) continue;
    headers["mcp-param-" + header] = HeaderText(
        value.kind() == Value::Kind::kString ? value.As<std::string>() : PlainJson(value));
  }
  return headers;
}

void CheckOutline(const Value& value, const Value& schema) {
  if (schema.kind() != Value::Kind::kObject) return;
  const std::vector<Value> types = TypesOf(schema);
  const bool is_null = value.kind() == Value::Kind::kNull;
  if (is_null && schema["nullable"] == true) return;
  if (!types.empty() &&
      std::ranges::none_of(types, [&](const Value& type) { return HasType(value, type); }))
    throw ValueMismatch::Expected("the type " + Sketch(schema["type"], 100), value);
  const std::vector<Value> choices = ListIn(schema, "enum");
  if (value.kind() == Value::Kind::kString && !choices.empty() &&
      std::ranges::none_of(choices, [&](const Value& one) {
        return one.kind() == Value::Kind::kString &&
               one.As<std::string>() == value.As<std::string>();
      }))
    throw ValueMismatch("expected one of " + Sketch(schema["enum"], 300));
  if (value.kind() == Value::Kind::kObject) CheckMembers(value, schema);
  if (value.kind() != Value::Kind::kArray || !schema["prefixItems"].is_undefined()) return;
  size_t index = 0;
  value.ForEachElement([&, items = schema["items"]](const Value& element) {
    AtStep(index++, [&] { CheckOutline(element, items); });
  });
}

Value ResultForScript(const Value& response, const std::string& function,
                      const ResolvedLimits* limits, bool parses_text) {
  const Value result = response["result"];
  if (result.kind() != Value::Kind::kObject) {
    const bool misfit = NumberIn(response["error"], "code") == kInvalidParams;
    throw ScriptError(
        misfit ? code::kInvalidArguments : code::kMcpError,
        function + ": " + Excerpt(TextIn(response["error"], "message"), kMaxToolTextBytes));
  }
  const std::vector<Value> content = ListIn(result, "content");
  std::string text;
  size_t texts = 0;
  for (const Value& block : content) {
    if (TextIn(block, "type") == "text") text += (texts++ > 0 ? "\n" : "") + TextIn(block, "text");
  }
  Value structured = result["structuredContent"];
  const bool has_structure = structured.kind() > Value::Kind::kNull;
  if (result["isError"] == true) {
    if (text.empty()) text = has_structure ? Sketch(structured, kMaxToolTextBytes) : "it failed";
    throw ScriptError(code::kToolError, function + ": " + Excerpt(text, kMaxToolTextBytes));
  }
  const bool is_only_text = texts == content.size();
  // Python's servers send a list as one block for each item.
  if (!has_structure && is_only_text && parses_text && texts > 1 &&
      std::ranges::all_of(content, HasJsonText))
    return "[" + Join(content, ",", [](const Value& block) { return TextIn(block, "text"); }) + "]";
  if (!has_structure) return is_only_text ? Value(text) : Value(content);
  if (content.empty() || limits == nullptr || (is_only_text && IsCopyOf(text, structured)))
    return structured;
  Value both = Value::Object({{"$value", structured}, {"$content", content}});
  // Text mostly repeats the structured content, so it is not worth failing the call for.
  if (is_only_text && CheckFits(both, *limits, "the result")) return structured;
  return both;
}

}  // namespace runsdk::internal::mcp
