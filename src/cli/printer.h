#pragma once

// All that the CLI prints. It passes through VisibleText, so nothing that a script wrote can steer
// the terminal.

#include <exception>
#include <string>
#include <vector>

#include "cli/flags.h"
#include "runsdk/runsdk.h"

namespace runsdk::cli {

// A script, for quoting from.
struct Listing {
  std::string name;
  std::string source;
  // The application of its run, if that is not the command line. Only that one can resume the run.
  std::string other_application{};
};

void Print(const std::string& text);
void PrintToStderr(const std::string& text);

void PrintJson(const Value& value);

// So that text from a script cannot pose as a line of ours.
std::string OneLine(std::string_view text);
// Quotes a word for a POSIX shell.
std::string ShellWord(const std::string& word);
// Each word as OneLine.
std::string Join(const std::vector<std::string>& words, const char* between);
// As in "1 call" and "2 calls".
std::string Count(int64_t number, const std::string& noun);

inline ExitStatus StatusOf(const Outcome& outcome) {
  if (outcome.completed()) return kCompleted;
  return outcome.failed() ? kFailed : kPaused;
}

// As it is, unless it goes to a terminal.
void PrintPatch(const Flags& flags, const std::string& diff);
void PrintLog(const LogLine& line);
// Without its logs, unless as JSON. What became of a session's variables goes to standard error.
void PrintOutcome(const Flags& flags, const Outcome& outcome, const Listing& listing);
// Confirms a decision that has been recorded. It goes to standard error, because standard output
// has the run's result, and it is left out with --json. `request` is what Runtime::Decide returned.
void PrintDecision(const Flags& flags, const Decision& decision, const Request& request);
void PrintProblems(const Flags& flags, const CheckReport& report, const Listing& listing);
void PrintCalls(const Outcome& outcome);
void PrintPending(const Flags& flags, const std::vector<Request>& requests);
void PrintSandbox(const Flags& flags, const SandboxReport& report, int64_t budget_bytes);
void PrintMisuse(const Flags& flags, const std::exception& error);

std::string RequestText(const Request& request, const Listing& listing);
// The command that says yes to it.
std::string HowToDecide(const Request& request);

}  // namespace runsdk::cli
