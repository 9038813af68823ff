#include "hostfns/declarations.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "hostfns/names.h"

namespace runsdk::internal {
namespace {

using Kind = Value::Kind;

std::string Join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string out;
  for (const std::string& part : parts) out.append(out.empty() ? "" : separator).append(part);
  return out;
}

bool IsIdentifier(std::string_view word) {
  return !word.empty() && (word[0] < '0' || word[0] > '9') && std::ranges::all_of(word, [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
           c == '$';
  });
}

// Unquoted, a member called `new` would declare a constructor.
std::string PropertyName(std::string_view key) {
  return std::string(IsIdentifier(key) && key != "new" ? key : Value(key).text());
}

template <class Render>
std::vector<std::string> RenderEach(const Value& list, const Render& render) {
  std::vector<std::string> parts;
  if (list.kind() == Kind::kArray) {
    list.ForEachElement([&](const Value& element) { parts.push_back(render(element)); });
  }
  return parts;
}

std::string TypeOf(const Value& schema);

std::string ArrayType(const Value& schema) {
  if (schema["prefixItems"].kind() == Kind::kArray) {
    return "[" + Join(RenderEach(schema["prefixItems"], TypeOf), ", ") + "]";
  }
  const std::string element = TypeOf(schema["items"]);
  return element.find('|') == std::string::npos ? element + "[]" : "Array<" + element + ">";
}

std::string ObjectType(const Value& schema) {
  if (schema["properties"].kind() != Kind::kObject) {
    return "Record<string, " + TypeOf(schema["additionalProperties"]) + ">";
  }
  const auto names =
      RenderEach(schema["required"], [](const Value& name) { return name.As<std::string>(); });
  const std::set<std::string, std::less<>> required(names.begin(), names.end());
  std::vector<std::string> members;
  schema["properties"].ForEachMember([&](std::string_view key, const Value& member) {
    members.push_back(PropertyName(key) + (required.contains(key) ? ": " : "?: ") + TypeOf(member));
  });
  return members.empty() ? "{}" : "{ " + Join(members, "; ") + " }";
}

std::string NamedType(const Value& name, const Value& schema) {
  if (name == "array") return ArrayType(schema);
  if (name == "object") return ObjectType(schema);
  if (name == "integer") return "number";
  const bool plain = name == "string" || name == "number" || name == "boolean" || name == "null";
  return plain ? name.As<std::string>() : "unknown";
}

std::string LiteralType(const Value& value) {
  const bool simple = value.text()[0] != '{' && value.text()[0] != '[';
  return simple ? std::string(value.text()) : "unknown";
}

std::string TypeOf(const Value& schema) {
  if (schema.kind() != Kind::kObject) return "unknown";
  if (const Value special = schema["x-runsdk"]; special.kind() == Kind::kString) {
    return special == "undefined" ? "void" : special.As<std::string>();
  }
  if (!schema["const"].is_undefined()) return LiteralType(schema["const"]);
  const auto named = [&](const Value& name) { return NamedType(name, schema); };
  for (const auto& choices :
       {RenderEach(schema["enum"], LiteralType), RenderEach(schema["anyOf"], TypeOf),
        RenderEach(schema["oneOf"], TypeOf), RenderEach(schema["type"], named)}) {
    if (!choices.empty()) return Join(choices, " | ");
  }
  return named(schema["type"]);
}

std::string CallSignature(const HostFunction& function) {
  const Value& schema = function.parameters_schema;
  std::string parameters = "...args: unknown[]";
  if (schema.kind() == Kind::kObject) {
    const size_t required = schema["minItems"].As<std::optional<size_t>>().value_or(0);
    size_t index = 0;
    parameters = Join(
        RenderEach(schema["prefixItems"],
                   [&](const Value& parameter) {
                     std::string name = detail::ParameterName(function.options.parameters, index);
                     if (!IsIdentifier(name) || IsReservedWord(name))
                       name = detail::ParameterName({}, index);
                     return name + (index++ < required ? ": " : "?: ") + TypeOf(parameter);
                   }),
        ", ");
  }
  return "(" + parameters + "): Promise<" + TypeOf(function.result_schema) + ">";
}

std::string Comment(const FunctionOptions& options, const std::string& indent) {
  std::string text = options.description;
  if (options.approval.judge())
    text += text.empty() ? "May need approval." : " (May need approval.)";
  if (text.empty()) return "";
  std::string out = indent + "/** ";
  for (const char c : text) {
    // A description must not end its comment.
    if (c == '/' && out.back() == '*') out += '\\';
    out += c;
    if (c == '\n') out += indent + " * ";
  }
  return out + " */\n";
}

struct Namespace {
  const HostFunction* function = nullptr;
  std::map<std::string_view, Namespace> members;
};

std::string MembersOf(const Namespace& space, const std::string& indent) {
  std::string out = "{\n";
  const std::string inner = indent + "  ";
  for (const auto& [name, member] : space.members) {
    if (member.function != nullptr) out += Comment(member.function->options, inner);
    out += inner + PropertyName(name);
    out += member.function != nullptr ? CallSignature(*member.function)
                                      : ": " + MembersOf(member, inner);
    out += ";\n";
  }
  return out + indent + "}";
}

}  // namespace

std::string SignatureText(std::string_view name, const HostFunction& function) {
  return std::string(name) + CallSignature(function);
}

std::string Declarations(const FunctionSet& functions) {
  Namespace root;
  for (const auto& [name, function] : functions.all()) {
    Namespace* space = &root;
    for (size_t start = 0; start < name.size();) {
      const std::string_view step =
          std::string_view(name).substr(start, name.find('.', start) - start);
      space = &space->members[step];
      start += step.size() + 1;
    }
    space->function = function.get();
  }
  std::string out = "declare const input: any;\n";
  for (const auto& [name, member] : root.members) {
    out += member.function != nullptr
               ? Comment(member.function->options, "") + "declare function " +
                     SignatureText(name, *member.function)
               : "declare const " + std::string(name) + ": " + MembersOf(member, "");
    out += ";\n";
  }
  return out;
}

}  // namespace runsdk::internal
