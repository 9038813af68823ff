#include "hostfns/declarations.h"

#include <list>
#include <map>
#include <set>
#include <vector>

#include "base/text/identifier.h"
#include "base/text/strings.h"
#include "base/text/utf8.h"
#include "hostfns/iteration.h"
#include "hostfns/keywords.h"
#include "hostfns/names.h"
#include "hostfns/omitted_arguments.h"
#include "hostfns/schema_types.h"
#include "runsdk/text.h"

namespace runsdk::internal {
namespace {

using Kind = Value::Kind;

// The keyword-only parameters, as the part of one parameter's declaration that follows its name.
std::string KeywordObject(const HostFunction& function, const std::vector<Value>& parameters,
                          size_t first, SchemaTypes& types) {
  std::string members;
  bool is_needed = false;
  for (size_t i = first; i < parameters.size(); ++i) {
    const bool is_required = IsRequiredKeyword(function, i);
    is_needed |= is_required;
    members += (i > first ? "; " : "") + types.NoteOn(parameters[i]) +
               PropertyName(function.options.parameters.at(i)) + (is_required ? ": " : "?: ") +
               types.TypeOf(parameters[i], function.parameters_schema);
  }
  return (is_needed ? ": { " : "?: { ") + members + " }";
}
// Runtime::Instructions has the notes at length.
constexpr size_t kMaxDeclaredNotesBytes = 300;

std::string Parameters(const HostFunction& function, SchemaTypes& types) {
  const Value& schema = function.parameters_schema;
  if (schema.kind() != Kind::kObject) return "...args: unknown[]";
  const size_t required = RequiredArguments(schema);
  const auto parameters = schema["prefixItems"].As<std::optional<std::vector<Value>>>();
  const std::optional<size_t> keywords = FirstKeywordOnly(function);
  std::set<std::string> names;
  std::string text;
  for (size_t i = 0; parameters && i < parameters->size(); ++i) {
    std::string name = detail::ParameterName(function.options.parameters, i);
    if (!IsIdentifier(name) || IsReservedWord(name)) name = detail::ParameterName({}, i);
    if (i == keywords) name = "options";
    while (!names.insert(name).second) name += '_';
    if (i > 0) text += ", ";
    if (i == keywords) return text + name + KeywordObject(function, *parameters, i, types);
    text += types.NoteOn((*parameters)[i]) + name + (i < required ? ": " : "?: ") +
            types.TypeOf((*parameters)[i], schema);
  }
  return text;
}

std::string CallSignature(const HostFunction& function, SchemaTypes& types) {
  if (function.standard_fetch)
    return "(input: string | URL | Request, init?: RequestInit): Promise<Response>";
  const std::string parameters = Parameters(function, types);
  if (DeclaresIterator(function))
    return "(" + parameters + "): AsyncIterable<" + types.TypeOf(function.result_schema["items"]) +
           ">";
  const std::string result = types.TypeOf(function.result_schema);
  return "(" + parameters +
         "): " + (function.options.synchronous ? result : "Promise<" + result + ">");
}

std::string Comment(const FunctionOptions& options, const std::string& indent) {
  std::string text = options.description;
  const auto note = [&](const std::string& fact) {
    text += text.empty() ? fact : " (" + fact + ")";
  };
  if (options.effect == Effect::kDestructive) note("Destructive.");
  if (options.approval.judge() || options.asks_without_policy) note("May need approval.");
  return text.empty() ? "" : indent + DocComment(text, indent) + "\n";
}

// A function, or a namespace with its members in the order that they were added.
struct Member {
  std::string_view name;
  const HostFunction* function = nullptr;
  std::list<Member> members{};
  std::map<std::string_view, Member*> by_name{};

  Member& At(std::string_view step) {
    Member*& found = by_name[step];
    if (found == nullptr) found = &members.emplace_back(step);
    return *found;
  }
};

std::string NamespaceComment(const Member& space) {
  const Member* first = &space;
  while (first->function == nullptr) first = &first->members.front();
  const std::string notes = NotesOf(*first->function, kMaxDeclaredNotesBytes);
  return notes.empty() ? "" : DocComment(notes, "") + "\n";
}

std::string MembersOf(const Member& space, const std::string& path, const std::string& indent,
                      SchemaTypes& types) {
  std::string out = "{\n";
  const std::string inner = indent + "  ";
  for (const Member& member : space.members) {
    const bool keeps_hyphens = member.function != nullptr && member.function->keeps_hyphens;
    const std::string name = keeps_hyphens ? std::string(member.name) : ScriptName(member.name);
    const std::string full_name = path + "." + name;
    if (member.function != nullptr) out += Comment(member.function->options, inner);
    out += inner + PropertyName(name);
    out += member.function != nullptr ? CallSignature(*member.function, types)
                                      : ": " + MembersOf(member, full_name, inner, types);
    out += ";\n";
    if (name != member.name)
      out += inner + PropertyName(member.name) + ": typeof " + full_name + ";\n";
  }
  return out + indent + "}";
}

}  // namespace

std::string NotesOf(const HostFunction& function, size_t max_bytes) {
  if (!function.namespace_notes) return "";
  std::string notes = Excerpt(Trim(*function.namespace_notes), max_bytes);
  std::erase(notes, '\r');
  return Excerpt(VisibleText(notes), max_bytes);
}

std::string SignatureText(std::string_view name, const HostFunction& function, bool with_notes) {
  SchemaTypes types(with_notes);
  const std::string text = ScriptName(name, function) + CallSignature(function, types);
  const std::string definitions = types.Definitions();
  return definitions.empty() ? text : text + "\n" + definitions;
}

std::string Declarations(std::span<const NamedFunction* const> functions) {
  Member root;
  for (const NamedFunction* named : functions) {
    Member* member = &root;
    for (const std::string_view step : Split(named->first, '.')) member = &member->At(step);
    member->function = named->second.get();
  }
  SchemaTypes types;
  std::string out;
  for (const Member& member : root.members) {
    const std::string name = ScriptName(member.name);
    out += member.function != nullptr
               ? Comment(member.function->options, "") + "declare function " + name +
                     CallSignature(*member.function, types)
               : NamespaceComment(member) + "declare const " + name + ": " +
                     MembersOf(member, name, "", types);
    out += ";\n";
  }
  return out + types.Definitions();
}

std::string Declarations(const FunctionSet& functions) {
  std::vector<const NamedFunction*> all;
  for (const NamedFunction& named : functions.all()) all.push_back(&named);
  return "declare const input: any;\n" + Declarations(all);
}

}  // namespace runsdk::internal
