#include <CLI/CLI.hpp>
#include <csignal>
#include <exception>
#include <functional>

#include "cli/commands.h"
#include "cli/flags.h"
#include "cli/printer.h"

namespace runsdk::cli {
namespace {

void AddFolders(CLI::App& command, Flags& flags) {
  command
      .add_option("--read", flags.read,
                  "Give the script files.list, files.read and files.readBytes in this folder")
      ->type_name("DIR");
  command
      .add_option("--write", flags.write,
                  "Also give it files.write and files.remove there, which ask")
      ->type_name("DIR");
}

void AddRun(CLI::App& run, Flags& flags) {
  run.add_option("file", flags.file, "JavaScript or TypeScript; - for standard input")
      ->required()
      ->type_name("FILE");
  run.add_option("--input", flags.input, "The script's `input`")->type_name("JSON");
  AddFolders(run, flags);
  run.add_option("--limit", flags.limits, "Set a limit, such as cpu_ms=2000")
      ->type_name("NAME=N")
      ->allow_extra_args(false);
  run.add_option("--time-zone", flags.time_zone, "The script's time zone")->capture_default_str();
  run.add_option("--locale", flags.locale, "The script's locale")->capture_default_str();
}

void AddDecision(CLI::App& command, Flags& flags) {
  command.add_option("requests", flags.requests, "Ids from `runsdk pending`")
      ->required()
      ->type_name("REQUEST");
  command.add_option("--by", flags.by, "Who decides; by default, your user name");
}

int Main(int argc, char** argv, Flags& flags) {
  CLI::App app("Runs JavaScript and TypeScript in a sandbox, and pauses it for approval.",
               "runsdk");
  app.footer("Exit status: 0 completed, 1 failed, 2 misuse, 3 paused.");
  app.set_version_flag("--version", RUNSDK_VERSION);
  app.require_subcommand(0, 1);

  std::function<ExitStatus(const Flags&)> chosen;
  const auto add_shared = [&](CLI::App& command) {
    command
        .add_option("--store", flags.store,
                    "Where runs are kept; by default $RUNSDK_STORE, or $XDG_STATE_HOME/runsdk")
        ->type_name("FILE");
    command.add_flag_callback("--json", [&] { flags.json = true; }, "Print JSON");
  };
  const auto add = [&](const char* name, const char* purpose,
                       ExitStatus (*command)(const Flags&)) -> CLI::App& {
    CLI::App& added =
        *app.add_subcommand(name, purpose)->callback([&chosen, command] { chosen = command; });
    add_shared(added);
    return added;
  };
  const auto add_for_run = [&](const char* name, const char* purpose,
                               ExitStatus (*command)(const Flags&)) {
    add(name, purpose, command)
        .add_option("run", flags.run_id, "The id of the run")
        ->required()
        ->type_name("RUN");
  };
  add_shared(app);

  AddRun(add("run", "Run a script", Run), flags);

  CLI::App& pending = add("pending", "List the requests that wait for a decision", Pending);
  pending.add_option("--scope", flags.scope, "Only those of this scope");
  pending.add_option("--limit", flags.limit, "At most this many");
  pending.add_option("--after", flags.after, "Only those after this one")->type_name("REQUEST");

  add_for_run("show", "Print the latest outcome of a run", Show);

  CLI::App& approve = add("approve", "Approve requests, and resume their runs", Approve);
  AddDecision(approve, flags);
  approve.add_option("--action", flags.action, "For a request that is not an approval")
      ->check(CLI::IsMember({"approve", "authenticated", "answer", "retry", "succeeded"}));
  approve.add_option("--value", flags.value, "The answer, or the result of a call that succeeded")
      ->type_name("JSON");

  CLI::App& deny = add("deny", "Deny requests, and resume their runs", Deny);
  AddDecision(deny, flags);
  deny.add_option("--reason", flags.reason, "The script sees this");

  add_for_run("resume", "Go on with a run: after a timer, or a crash", Resume);
  add_for_run("cancel", "End a run for good", Cancel);
  AddFolders(add("types", "Print TypeScript declarations of what a script can call", Types), flags);
  add("doctor", "Show which layers of the sandbox are active here", Doctor);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kCompleted : kMisuse;
  }
  if (chosen) return chosen(flags);
  std::cerr << app.help();
  return kMisuse;
}

}  // namespace
}  // namespace runsdk::cli

int main(int argc, char** argv) {
  // A reader that goes away must not end a run half way.
  std::signal(SIGPIPE, SIG_IGN);
  runsdk::cli::Flags flags;
  try {
    return runsdk::cli::Main(argc, argv, flags);
  } catch (const std::exception& error) {
    runsdk::cli::PrintMisuse(flags, error);
    return runsdk::cli::kMisuse;
  }
}
