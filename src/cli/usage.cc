#include "cli/usage.h"

#include "base/text/nearest.h"
#include "cli/printer.h"

namespace runsdk::cli {
namespace {

// As in " audit verify". It is empty for the program itself.
std::string WordsOf(const CLI::App& command) {
  const CLI::App* parent = command.get_parent();
  return parent == nullptr ? "" : WordsOf(*parent) + " " + command.get_name();
}

std::vector<const CLI::App*> CommandsOf(const CLI::App& parent) {
  return parent.get_subcommands([](const CLI::App*) { return true; });
}

// Null if none was typed.
const CLI::App* TypedCommandOf(const CLI::App& parent) {
  const std::vector<CLI::App*> typed = parent.get_subcommands();
  return typed.empty() ? nullptr : typed.front();
}

// Empty if no name is close.
std::string CloseName(const std::string& word, const std::vector<std::string_view>& names) {
  const std::string_view nearest = internal::Nearest(word, names);
  return internal::IsNear(word, nearest) ? std::string(nearest) : "";
}

std::string UnknownWord(const CLI::App& command, const std::string& what,
                        const std::string& advice) {
  return "runsdk" + WordsOf(command) + ": there is no " + OneLine(what) + "." + advice +
         "\nFor help: runsdk help" + WordsOf(command) + "\n";
}

std::string UnknownCommand(const CLI::App& parent, const std::string& word) {
  std::vector<std::string_view> names;
  // The word may be a command that was typed without its group, as `verify` for `audit verify`.
  std::string in_groups;
  for (const CLI::App* command : CommandsOf(parent)) {
    names.emplace_back(command->get_name());
    if (const CLI::App* inner = command->get_subcommand_no_throw(word))
      in_groups += (in_groups.empty() ? "`runsdk" : " or `runsdk") + WordsOf(*inner) + "`";
  }
  std::string meant = in_groups;
  if (const std::string close = CloseName(word, names); meant.empty() && !close.empty())
    meant = "`runsdk" + WordsOf(parent) + " " + close + "`";
  return UnknownWord(parent, "command \"" + word + "\"",
                     meant.empty() ? "" : " Did you mean " + meant + "?");
}

std::string UnknownFlag(const CLI::App& command, const std::string& flag) {
  for (const CLI::App* inner = TypedCommandOf(command); inner != nullptr;
       inner = TypedCommandOf(*inner)) {
    if (inner->get_option_no_throw(flag) != nullptr)
      return UnknownWord(command, "flag " + flag, " Put it after `" + inner->get_name() + "`.");
  }
  std::vector<std::string_view> names;
  for (const CLI::Option* option : command.get_options())
    names.insert(names.end(), option->get_lnames().begin(), option->get_lnames().end());
  const std::string close = CloseName(flag, names);
  return UnknownWord(command, "flag " + flag,
                     close.empty() ? "" : " Did you mean --" + close + "?");
}

}  // namespace

ExitStatus PrintHelp(const CLI::App& app, const std::vector<std::string>& words) {
  const CLI::App* command = &app;
  for (const std::string& word : words) {
    const CLI::App* inner = command->get_subcommand_no_throw(word);
    if (inner == nullptr) {
      PrintToStderr(UnknownCommand(*command, word));
      return kMisuse;
    }
    command = inner;
  }
  // App::help would describe the command that was typed, which is `help` itself.
  Print(command->get_formatter()->make_help(command, "runsdk" + WordsOf(*command),
                                            CLI::AppFormatMode::Normal));
  return kCompleted;
}

std::string DescribeUnknownWord(const CLI::App& app) {
  for (const CLI::App* command = &app; command != nullptr; command = TypedCommandOf(*command)) {
    for (const std::string& word : command->remaining()) {
      // The words after "--" are operands, whatever they look like.
      if (word == "--") break;
      if (word.size() > 1 && word[0] == '-')
        return UnknownFlag(*command, word.substr(0, word.find('=')));
      if (!CommandsOf(*command).empty()) return UnknownCommand(*command, word);
    }
  }
  return "";
}

}  // namespace runsdk::cli
