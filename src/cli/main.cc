#include <csignal>
#include <exception>

#include "cli/flags.h"
#include "cli/printer.h"
#include "cli/syntax.h"
#include "cli/usage.h"

namespace runsdk::cli {
namespace {

int Main(int argc, char** argv, Flags& flags) {
  CLI::App app("Runs JavaScript and TypeScript in a sandbox, and pauses it for approval.",
               "runsdk");
  DefineSyntax(app, flags);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    const std::string mistake = error.get_exit_code() == 0 ? "" : DescribeUnknownWord(app);
    if (mistake.empty()) return app.exit(error) == 0 ? kCompleted : kMisuse;
    PrintToStderr(mistake);
    return kMisuse;
  }
  if (app.got_subcommand("help")) return PrintHelp(app, flags.topic);
  if (flags.command != nullptr) return flags.command(flags);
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
