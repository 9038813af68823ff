// `runsdk app logs` and `runsdk app request`.

#include <ranges>

#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/invocation.h"
#include "cli/printer.h"
#include "server/shapes.h"

namespace runsdk::cli {
namespace {

// Each line is indented, so that text from an app cannot pose as the head of an entry.
std::string IndentedLines(std::string_view text) {
  std::string lines;
  for (const auto& line : text | std::views::split('\n'))
    lines += "    " + std::string(line.begin(), line.end()) + "\n";
  return lines;
}

// The level, the place and the text of an entry, as the API gives it.
std::string BodyOfLogEntry(const Value& entry) {
  const std::string code = TextIn(entry, "code");
  std::string text = code.empty() ? TextIn(entry, "level") : code;
  if (!entry["file"].is_undefined()) text += " at " + OneLine(TextIn(entry, "file"));
  if (!entry["line"].is_undefined()) text += ":" + std::string(entry["line"].text());
  if (!entry["count"].is_undefined()) text += ", " + std::string(entry["count"].text()) + " times";
  text += "\n" + IndentedLines(TextIn(entry, "text"));
  if (!entry["excerpt"].is_undefined()) text += IndentedLines("> " + TextIn(entry, "excerpt"));
  return text + IndentedLines(TextIn(entry, "stack"));
}

// The body goes to standard output, and all else to standard error.
void PrintTestResult(const Value& result) {
  for (const Value& entry : ListIn(result, "logs")) PrintToStderr(BodyOfLogEntry(entry));
  if (!result["error"].is_undefined()) PrintToStderr(BodyOfLogEntry(result["error"]));
  if (!result["note"].is_undefined()) PrintToStderr(OneLine(TextIn(result, "note")) + "\n");
  if (TextIn(result, "state") != "answered") return;
  PrintToStderr("Status " + std::string(result["status"].text()) + "\n");
  result["headers"].ForEachMember([](std::string_view name, const Value& value) {
    PrintToStderr(OneLine(std::string(name) + ": " + value.As<std::string>()) + "\n");
  });
  const std::string body = server::BytesOf(result["body"]);
  if (result["body"].kind() == Value::Kind::kBytes) {
    PrintToStderr(Count(std::ssize(body), "byte") + " that are not text; --json gives them\n");
  } else if (!body.empty()) {
    Print(body + (body.ends_with('\n') ? "" : "\n"));
  }
}

std::map<std::string, std::string> HeadersOfFlags(const Flags& flags) {
  std::map<std::string, std::string> headers;
  for (const std::string& header : flags.headers) {
    const size_t colon = header.find(':');
    if (colon == std::string::npos)
      throw Error(code::kInvalidOption, "--header takes 'NAME: VALUE'");
    headers[header.substr(0, colon)] =
        header.substr(std::min(header.find_first_not_of(' ', colon + 1), header.size()));
  }
  return headers;
}

}  // namespace

ExitStatus PrintAppLog(const Flags& flags) {
  Runtime runtime = OpenExisting(flags);
  const server::App app = server::StoredApps(runtime).Require(
      {.scope = flags.scope.value_or(""), .principal = flags.principal.value_or(UserName())},
      flags.app.value());
  const std::vector<server::AppLogEntry> entries =
      server::StoredLog(runtime, app.owner, app.id)
          .Read({.errors = flags.only_errors, .limit = flags.limit.value_or(100)});
  if (flags.json) {
    PrintJson(server::ShapeOf(entries));
    return kCompleted;
  }
  for (const server::AppLogEntry& entry : entries | std::views::reverse) {
    const Value shape = entry.ToValue();
    Print(TextIn(shape, "time") + "  version " + std::to_string(entry.version) + "  " +
          TextIn(shape, "source") + " " + OneLine(entry.request.value_or("")) + "  " +
          (entry.run_id ? *entry.run_id + "  " : "") + BodyOfLogEntry(shape));
  }
  if (entries.empty())
    Print("The app " + app.name + " has no recent " + (flags.only_errors ? "errors" : "entries") +
          " in its log.\n");
  return kCompleted;
}

ExitStatus RequestOfApp(const Flags& flags) {
  Invocation invocation = InvocationOf(flags);
  invocation.apps = true;
  Runtime runtime = OpenExisting(flags);
  runtime.SetPolicy(PolicyOf(invocation));
  const Equipment equipment(runtime, invocation, &flags);
  RunOptions options = RunOptionsOf(flags, invocation, equipment);
  options.input = Value::Object({{"app", flags.app},
                                 {"path", flags.request_path},
                                 {"method", flags.method},
                                 {"headers", HeadersOfFlags(flags)},
                                 {"body", flags.body}});
  const Listing listing{.name = "app", .source = "return apps.request(input);"};
  const Outcome outcome = runtime.Run(listing.source, options).get();
  if (!outcome.completed()) {
    PrintOutcome(flags, outcome, listing);
    return StatusOf(outcome);
  }
  if (flags.json) {
    PrintJson(outcome.value);
  } else {
    PrintTestResult(outcome.value);
  }
  if (TextIn(outcome.value, "state") == "paused") return kPaused;
  return outcome.value["error"].is_undefined() ? kCompleted : kFailed;
}

}  // namespace runsdk::cli
