// The commands of `runsdk sessions`.

#include "cli/aftermath.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/printer.h"
#include "server/shapes.h"

namespace runsdk::cli {
namespace {

// A runtime sees only the sessions of its own application.
Runtime OpenForSessions(const Flags& flags) {
  return OpenToInspect(flags, flags.application.value_or(kApplication));
}

SessionOwner SessionOwnerIn(const Flags& flags) {
  return {.scope = flags.scope.value_or(""), .principal = flags.principal.value_or(UserName())};
}

Error NoSuchSession(const Flags& flags) {
  const auto [scope, principal] = SessionOwnerIn(flags);
  return {code::kUnknownSession, "there is no session \"" + flags.session +
                                     "\" with --principal \"" + principal + "\", --scope \"" +
                                     scope + "\" and --application " +
                                     flags.application.value_or(kApplication)};
}

// `Session` is SessionSummary or SessionInfo.
template <class Session>
std::string SessionLine(const Session& session) {
  return session.id + "  " + OneLine(session.name) +
         (session.principal.empty() ? "" : "  for " + OneLine(session.principal)) +
         (session.scope.empty() ? "" : "  scope " + OneLine(session.scope)) + "  " +
         Count(session.scripts, "script") + "  used " + FormatTime(session.used_at) + "\n";
}

std::string SessionInfoText(const SessionInfo& session) {
  std::string out = SessionLine(session);
  out += session.variables.empty() ? "No variables.\n"
                                   : "Variables:\n" + VariablesText(session.variables);
  if (!session.labels.empty()) out += "Labels: " + Join(session.labels, ", ") + "\n";
  if (!session.writes.empty()) out += "Remembered writes:\n";
  for (const SessionWrite& write : session.writes) {
    out += "  " + write.function + "  " + std::string(NameOf(write.state)) + "  in " +
           write.run_id + (write.request_id ? "  request " + *write.request_id : "") + "\n";
  }
  return out;
}

ExitStatus ConfirmSessionChange(const Flags& flags, bool existed, const std::string& text) {
  if (!existed) throw NoSuchSession(flags);
  if (flags.json) return PrintJson(Value::Object({{"ok", true}})), kCompleted;
  Print("The session \"" + OneLine(flags.session) + "\" " + text + "\n");
  return kCompleted;
}

}  // namespace

ExitStatus ListSessions(const Flags& flags) {
  const SessionQuery query{.scope = flags.scope,
                           .principal = flags.principal,
                           .limit = flags.limit,
                           .after = flags.after};
  const std::vector<SessionSummary> sessions = OpenForSessions(flags).Sessions(query).get();
  if (flags.json) return PrintJson(server::ShapeOf(sessions)), kCompleted;
  if (sessions.empty()) {
    Print(
        flags.application
            ? "No sessions.\n"
            : "No sessions of `runsdk run`. For others, give --application, such as runsdk-mcp.\n");
  }
  for (const SessionSummary& session : sessions) Print(SessionLine(session));
  return kCompleted;
}

ExitStatus ShowSession(const Flags& flags) {
  SessionInfo session;
  try {
    session = OpenForSessions(flags).DescribeSession(flags.session, SessionOwnerIn(flags)).get();
  } catch (const Error& error) {
    if (error.code() != code::kUnknownSession) throw;
    throw NoSuchSession(flags);
  }
  if (flags.json) return PrintJson(session.ToValue()), kCompleted;
  Print(SessionInfoText(session));
  return kCompleted;
}

ExitStatus ResetSession(const Flags& flags) {
  const bool existed =
      OpenForSessions(flags).ResetSession(flags.session, SessionOwnerIn(flags)).get();
  return ConfirmSessionChange(flags, existed,
                              "has no variables now. It keeps its labels and remembered writes.");
}

ExitStatus RemoveSession(const Flags& flags) {
  const bool existed =
      OpenForSessions(flags).RemoveSession(flags.session, SessionOwnerIn(flags)).get();
  return ConfirmSessionChange(flags, existed, "is removed. Its runs stay in the store.");
}

}  // namespace runsdk::cli
