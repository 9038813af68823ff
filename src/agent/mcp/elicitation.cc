#include "agent/mcp/elicitation.h"

#include "runsdk/plain_json.h"
#include "runsdk/text.h"

namespace runsdk::agent {
namespace {

// Its field has no default, so a client that accepts by itself has said nothing.
Value FormOfOne(const char* name, const Value& field) {
  return Value::Object({{"type", "object"},
                        {"properties", Value::Object({{name, field}})},
                        {"required", Value::Array({name})}});
}

Value FormFor(const Request& request) {
  if (request.kind == RequestKind::kQuestion) return MemberOf(request.details, "schema");
  if (request.kind == RequestKind::kApproval)
    return FormOfOne("approve", Value::Object({{"type", "boolean"}, {"title", "Approve"}}));
  if (request.kind == RequestKind::kAuth) return {};
  return FormOfOne("action",
                   Value::Object({{"type", "string"},
                                  {"title", "Call it again, take it as done, or give it up"},
                                  {"enum", Value::Array({"retry", "succeeded", "deny"})}}));
}

std::optional<Decision> ChoiceIn(const Request& request, const Value& result,
                                 const std::string& by) {
  const std::string action = TextIn(result, "action");
  if (action == "decline") return request.Deny(by);
  if (action != "accept") return std::nullopt;
  const Value content = result["content"];
  switch (request.kind) {
    case RequestKind::kAuth:
      return request.Authenticated(by);
    case RequestKind::kQuestion:
      return request.Answer(by, content.kind() == Value::Kind::kObject ? content : Value::Object());
    case RequestKind::kApproval:
      if (MemberOf(content, "approve") == true) return request.Approve(by);
      return MemberOf(content, "approve") == false ? std::optional(request.Deny(by)) : std::nullopt;
    default:
      if (TextIn(content, "action") == "retry") return request.Retry(by);
      if (TextIn(content, "action") == "succeeded") return request.Succeeded(by, {});
      return TextIn(content, "action") == "deny" ? std::optional(request.Deny(by)) : std::nullopt;
  }
}

std::string ShortName(const std::string& client) {
  size_t end = std::min<size_t>(client.size(), 64);
  while ((client[end] & 0xC0) == 0x80) --end;
  std::string name;
  for (const char c : client.substr(0, end)) name += c == '\n' ? "\\n" : std::string(1, c);
  return name.empty() ? "unnamed" : name;
}

}  // namespace

Value ElicitationOf(const McpHost& host, const Request& request, const std::string& source,
                    const Value& capabilities) {
  const Value modes = MemberOf(capabilities, "elicitation");
  // Whoever sits at the client started the run, so a request for others waits for them.
  if (modes.kind() != Value::Kind::kObject || !request.approvers.empty()) return {};
  if (const std::string url = TextIn(request.details, "url"); !url.empty()) {
    if (modes["url"].is_undefined()) return {};
    return Value::Object({{"mode", "url"}, {"message", VisibleText(request.reason)}, {"url", url}});
  }
  const Value form = FormFor(request);
  if (form.is_undefined() || (modes["form"].is_undefined() && !modes["url"].is_undefined()))
    return {};
  Request shown = request;
  shown.details = {};
  return Value::Object(
      {{"message", VisibleText(host.DialogText(shown, source))}, {"requestedSchema", form}});
}

std::optional<Decision> DecisionOf(const Request& request, const Value& result,
                                   const std::string& user, const std::string& client) {
  const std::string name = ShortName(client);
  const Value content = MemberOf(result, "content");
  const bool accepts = TextIn(result, "action") == "accept";
  // A login counts only once a browser has come back from it.
  const bool is_persons =
      accepts && (request.kind == RequestKind::kAuth ||
                  (content.kind() == Value::Kind::kObject && content != Value::Object()));
  std::optional<Decision> decision =
      ChoiceIn(request, result, is_persons ? user : "mcp-client:" + name);
  if (!decision) return decision;
  decision->reason = accepts ? "answered in a dialog of the MCP client " + name
                             : "the MCP client " + name +
                                   " declined the dialog, and may have shown it to nobody. With "
                                   "`runsdk mcp --no-dialogs`, a person decides in a terminal";
  return decision;
}

}  // namespace runsdk::agent
