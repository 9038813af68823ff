#include "cli/printer.h"

#include <algorithm>
#include <iostream>
#include <sstream>

#include "base/text/strings.h"
#include "cli/aftermath.h"
#include "cli/login_listener.h"
#include "cli/pretty.h"
#include "server/shapes.h"

namespace runsdk::cli {
namespace {

constexpr size_t kQuoteBytes = 160;

// The lines end where JavaScript's do.
std::string_view LineOf(std::string_view source, int number) {
  for (size_t start = 0, at = 0; at <= source.size();) {
    const std::string_view rest = source.substr(at);
    size_t length = rest.empty() || rest[0] == '\n' || rest[0] == '\r' ? 1 : 0;
    if (rest.starts_with("\r\n")) length = 2;
    if (rest.starts_with("\u2028") || rest.starts_with("\u2029")) length = 3;
    if (length > 0 && --number == 0) return source.substr(start, at - start);
    at += std::max<size_t>(length, 1);
    if (length > 0) start = at;
  }
  return {};
}

bool StartsCharacter(char byte) { return (byte & 0xC0) != 0x80; }

// Columns count UTF-16 units.
size_t OffsetOf(std::string_view line, int column) {
  size_t at = 0;
  for (; at < line.size() && (column > 1 || !StartsCharacter(line[at])); ++at) {
    if (StartsCharacter(line[at])) column -= static_cast<uint8_t>(line[at]) >= 0xF0 ? 2 : 1;
  }
  return at;
}

std::string Quote(const Listing& listing, int number, int column, const std::string& indent) {
  const std::string_view line = LineOf(listing.source, number);
  if (line.empty()) return "";
  const size_t at = OffsetOf(line, column);
  size_t begin = at > kQuoteBytes / 2 ? at - (kQuoteBytes / 2) : 0;
  size_t end = std::min(line.size(), begin + kQuoteBytes);
  while (begin > 0 && !StartsCharacter(line[begin])) --begin;
  while (end < line.size() && !StartsCharacter(line[end])) ++end;

  const std::string label = std::to_string(number);
  const std::string cut = begin > 0 ? "..." : "";
  std::string out = indent + label + " | " + cut + std::string(line.substr(begin, end - begin)) +
                    (end < line.size() ? "...\n" : "\n");
  if (column <= 0) return out;
  out += indent + std::string(label.size(), ' ') + " | ";
  for (const char c : VisibleText(cut + std::string(line.substr(begin, at - begin)))) {
    if (StartsCharacter(c)) out += c == '\t' ? '\t' : ' ';
  }
  return out + "^\n";
}

std::string HowToResume(const Outcome& outcome, const Listing& listing) {
  if (listing.other_application.empty()) return "runsdk resume " + outcome.run_id + "\n";
  return "resume it in its application, \"" + OneLine(listing.other_application) + "\"\n";
}

std::string FailureText(const Outcome& outcome, const Listing& listing) {
  const Failure& error = outcome.error;
  const bool is_ours = listing.other_application.empty();
  std::string out = error.code + ": " + (is_ours ? MessageWithFlags(error) : error.message) + "\n";
  if (error.line > 0) {
    out += "  at " + listing.name + ":" + std::to_string(error.line) +
           (error.column > 0 ? ":" + std::to_string(error.column) : "") + "\n" +
           Quote(listing, error.line, error.column, "  ");
  }
  if (!error.details.is_undefined()) out += "  details: " + Pretty(error.details, "  ") + "\n";
  if (error.resumable) return out + "To go on: " + HowToResume(outcome, listing);
  return out + WritesText(outcome) + (is_ours ? RepairAdvice(outcome) : "");
}

// Each line has a bar before it, so that no text in a file can pose as ours.
std::string DiffText(const Value& arguments, const std::string& indent) {
  std::string out;
  std::istringstream lines(TextIn(arguments, "diff"));
  for (std::string line; std::getline(lines, line);)
    out.append("\n").append(indent).append("| ").append(line);
  return out;
}

std::string StagedText(const Value& arguments, const std::string& indent) {
  std::string out = "files.apply";
  for (const Value& change : ListIn(arguments, "changes")) {
    out += "\n" + indent + "  " + TextIn(change, "action") + " " +
           std::string(MemberOf(change, "path").text()) +
           (MemberOf(change, "binary") == true ? ", which is not text" : "");
  }
  return out + DiffText(arguments, indent);
}

// With every argument in full, whatever the summary leaves out.
std::string CallText(const std::string& function, const std::string& summary,
                     const Value& arguments, const std::string& indent) {
  if (function == "files.apply" && arguments.text().starts_with(R"({"changes":)"))
    return StagedText(arguments, indent);
  const bool is_default = summary.starts_with(function + "(");
  const std::string title = is_default ? "" : OneLine(summary) + "\n" + indent;
  if ((function == "apps.create" || function == "apps.push" || function == "apps.rollback") &&
      !MemberOf(arguments, "diff").is_undefined()) {
    // The diff has all that its `files` have.
    const Value rest = Value::Object({{"app", arguments["app"]},
                                      {"message", arguments["message"]},
                                      {"wants", arguments["wants"]}});
    return title + PrettyCall(function, rest, indent) + DiffText(arguments, indent);
  }
  return title + PrettyCall(function, arguments, indent);
}

std::string PlanText(const Plan& plan) {
  std::string out;
  int number = 0;
  for (const PlanStep& step : plan.steps) {
    out += "  " + std::to_string(++number) + ". " + (step.guess ? "(guess) " : "") +
           CallText(step.function, step.summary, step.arguments, "     ") + "\n";
    if (!step.reason.empty()) out += "     " + OneLine(step.reason) + "\n";
  }
  return out + (plan.caveat.empty() ? "" : "  " + OneLine(plan.caveat) + "\n");
}

std::string PauseText(const Outcome& outcome, const Listing& listing) {
  std::string out =
      "The run " + outcome.run_id + " is " + std::string(NameOf(outcome.status)) + ".\n";
  for (const Request& request : outcome.requests) out += "\n" + RequestText(request, listing);
  if (!outcome.requests.empty()) {
    const Request& first = outcome.requests[0];
    out += "\nTo decide: " + HowToDecide(first) + "\n       or: runsdk deny " + first.id + "\n";
  }
  if (outcome.paused() && (outcome.wake_at || outcome.requests.empty())) {
    out += (outcome.wake_at ? "From " + FormatTime(*outcome.wake_at) : "To go on") + ": " +
           HowToResume(outcome, listing);
  }
  return out;
}

void PrintEnding(const Outcome& outcome, const Listing& listing) {
  if (outcome.failed()) return PrintToStderr(FailureText(outcome, listing));
  if (!outcome.completed()) return Print(PauseText(outcome, listing));
  if (outcome.value.is_undefined()) return;
  const bool is_text = outcome.value.text().starts_with('"');
  Print((is_text ? outcome.value.As<std::string>() : Pretty(outcome.value)) + "\n");
}

const char* PastTenseOf(Action action) {
  switch (action) {
    case Action::kApprove:
      return "approved";
    case Action::kDeny:
      return "denied";
    case Action::kAuthenticated:
      return "confirmed the login for";
    case Action::kAnswer:
      return "answered";
    case Action::kRetry:
      return "chose to retry";
    case Action::kSucceeded:
      return "confirmed the success of";
  }
  return "decided";
}

}  // namespace

void Print(const std::string& text) { std::cout << VisibleText(text) << std::flush; }

void PrintToStderr(const std::string& text) { std::cerr << VisibleText(text); }

void PrintLog(const LogLine& line) {
  (line.level >= LogLevel::kWarn ? PrintToStderr : Print)(line.text + "\n");
}

void PrintJson(const Value& value) { Print(std::string(value.text()) + "\n"); }

std::string OneLine(std::string_view text) {
  std::string out;
  for (const char c : text) c == '\n' ? out += "\\n" : out += c;
  return out;
}

std::string ShellWord(const std::string& word) {
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

std::string Join(const std::vector<std::string>& words, const char* between) {
  return internal::Join(words, between, OneLine);
}

std::string Count(int64_t number, const std::string& noun) {
  return std::to_string(number) + " " + noun + (number == 1 ? "" : "s");
}

std::string RequestText(const Request& request, const Listing& listing) {
  std::string out =
      request.id + "  " + std::string(NameOf(request.kind)) + ": " + OneLine(request.reason) + "\n";
  if (request.plan) {
    out += "  " + OneLine(request.summary) + "\n" + PlanText(*request.plan);
  } else {
    out += "  " + CallText(request.function, request.summary, request.arguments, "  ") + "\n";
  }
  if (!request.details.is_undefined()) out += "  " + Pretty(request.details, "  ") + "\n";
  if (!request.rules.empty()) out += "  asked by " + Join(request.rules, ", ") + "\n";
  for (const auto& [label, call, function, line] : request.labels) {
    out += "  the run has the label " + label + (call ? ", from " + function : ", from its start") +
           (line > 0 ? " at line " + std::to_string(line) : "") + "\n";
  }
  for (const Approvers& approvers : request.approvers) {
    out += "  needs " + Count(approvers.count, "approval") +
           (approvers.roles.empty() ? "" : " by " + Join(approvers.roles, " or ")) +
           (approvers.not_self ? ", not by " + request.principal : "") + "\n";
  }
  for (const Decision& approval : request.approvals) {
    out += "  approved by " + OneLine(approval.by) +
           (approval.args.is_undefined() ? "" : ", with other arguments") +
           (approval.grant ? ", with a grant" : "") + "\n";
  }
  if (request.expires_at) out += "  expires " + FormatTime(*request.expires_at) + "\n";
  return out + Quote(listing, request.line, 0, "  ");
}

std::string HowToDecide(const Request& request) {
  std::string approve = "runsdk approve " + request.id;
  switch (request.kind) {
    case RequestKind::kAuth:
      return IsOauthLogin(request) ? "runsdk login " + request.id
                                   : approve + " --action authenticated";
    case RequestKind::kQuestion:
      return approve + " --action answer --value JSON";
    case RequestKind::kUnknownOutcome:
      return approve + " --action retry (or succeeded)";
    default:
      return approve;
  }
}

void PrintOutcome(const Flags& flags, const Outcome& outcome, const Listing& listing) {
  if (flags.json) {
    const std::string& other = listing.other_application;
    return PrintJson(server::ShapeOf(outcome, other.empty() ? server::kCliApplication : other));
  }
  PrintEnding(outcome, listing);
  if (outcome.session) PrintToStderr(SessionChangeText(*outcome.session));
}

void PrintProblems(const Flags& flags, const CheckReport& report, const Listing& listing) {
  if (report.unchecked)
    PrintToStderr("The script was not checked: " + OneLine(*report.unchecked) + "\n");
  if (flags.json) return PrintJson(report.ToValue());
  for (const auto& [line, column, message] : report.problems) {
    Print(OneLine(listing.name) + ":" + std::to_string(line) + ":" + std::to_string(column) + ": " +
          OneLine(message) + "\n" + Quote(listing, line, column, "  "));
  }
  if (report.problems.empty() && !report.unchecked) Print("No problems found.\n");
}

void PrintDecision(const Flags& flags, const Decision& decision, const Request& request) {
  if (flags.json) return;
  std::string out = OneLine(decision.by) + " " + PastTenseOf(decision.action) + " " + request.id +
                    ": " + OneLine(request.summary) + "\n";
  if (!decision.args.is_undefined()) out += "  with the arguments of --args instead\n";
  if (decision.grant)
    out += "  with a grant of " + Count(decision.grant->max_calls, "more call") + "\n";
  if (!request.approvals.empty()) out += "  The request still waits for more approvals.\n";
  PrintToStderr(out);
}

void PrintCalls(const Outcome& outcome) {
  for (const CallRecord& call : outcome.calls) {
    std::string status(NameOf(call.status));
    status.resize(10, ' ');
    Print(status + call.function + (call.line > 0 ? ", line " + std::to_string(call.line) : "") +
          (call.reused ? ", reused" : "") + (call.edited ? ", edited" : "") +
          (call.error ? ": " + OneLine(call.error->message) : "") + "\n");
  }
}

void PrintPending(const Flags& flags, const std::vector<Request>& requests) {
  if (flags.json) return PrintJson(server::ShapeOf(requests));
  if (requests.empty()) Print("Nothing waits for a decision.\n");
  for (const Request& request : requests) {
    Print((&request == requests.data() ? "" : "\n") + RequestText(request, {}) + "  in " +
          request.run_id + (request.principal.empty() ? "" : ", for " + request.principal) +
          (request.scope.empty() ? "" : ", scope " + request.scope) + ", since " +
          FormatTime(request.created_at) + "\n");
  }
}

void PrintSandbox(const Flags& flags, const SandboxReport& report, int64_t budget_bytes) {
  if (flags.json) return PrintJson(report);
  Print("A task started on " + report.engine + ", in this sandbox:\n");
  for (const SandboxLayer& layer : report.layers) {
    std::string name = layer.name;
    name.resize(19, ' ');
    Print("  " + name +
          (layer.active ? "active    " + layer.detail : "MISSING   not offered here") + "\n");
  }
  Print("All tasks together may use " + std::to_string(budget_bytes >> 20) + " MiB of memory.\n");
}

void PrintMisuse(const Flags& flags, const std::exception& error) {
  const auto* known = dynamic_cast<const Error*>(&error);
  const std::string name = known != nullptr ? known->code() : code::kInvalidOption;
  const std::string message = VisibleText(error.what());
  PrintToStderr("runsdk: " + message + " (" + name + ")\n");
  if (flags.json)
    PrintJson(Value::Object({{"error", Value::Object({{"code", name}, {"message", message}})}}));
}

}  // namespace runsdk::cli
