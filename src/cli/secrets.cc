#include <termios.h>
#include <unistd.h>

#include <chrono>
#include <iostream>

#include "base/os/wall_time.h"
#include "base/text/strings.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/printer.h"

namespace runsdk::cli {
namespace {

std::string ReadUnseen() {
  termios before{};
  if (tcgetattr(STDIN_FILENO, &before) != 0) return ReadScript("-", {.source_bytes = 65536});
  termios silent = before;
  silent.c_lflag &= ~static_cast<tcflag_t>(ECHO);
  tcsetattr(STDIN_FILENO, TCSANOW, &silent);
  PrintToStderr("The secret, which is not shown: ");
  std::string line;
  std::getline(std::cin, line);
  tcsetattr(STDIN_FILENO, TCSANOW, &before);
  PrintToStderr("\n");
  return line;
}

void TellOfSecret(const Flags& flags, const char* fate) {
  flags.json ? PrintJson(Value::Object({{"name", flags.id}, {"result", fate}}))
             : Print("The secret " + flags.id + " is " + fate + ".\n");
}

}  // namespace

ExitStatus SetSecret(const Flags& flags) {
  using std::chrono::milliseconds;
  static constexpr size_t kMaxBytes = 16384;
  const milliseconds lasts(flags.duration.empty() ? 0
                                                  : ParseDuration("--expires-in", flags.duration));
  Runtime runtime = Open(flags);
  const std::string text(internal::Trim(DecodeText(ReadUnseen()).value_or("")));
  if (text.empty() || text.size() > kMaxBytes || text.find_first_of("\r\n") != std::string::npos)
    throw Error(code::kInvalidOption,
                "a secret is one line of text on standard input, of at most 16384 bytes");
  const Time end = internal::WallTime() + lasts;
  const Value secret =
      flags.duration.empty() ? Value(text) : Value::Object({{"value", text}, {"expiresAt", end}});
  std::optional<Owner> owner;
  if (flags.scope) owner = Owner{.scope = flags.scope, .principal = flags.principal.value_or("")};
  TellOfSecret(flags, runtime.SetSecret(flags.id, secret, owner).get() ? "replaced" : "set");
  return kCompleted;
}

ExitStatus RemoveSecret(const Flags& flags) {
  if (!OpenExisting(flags).SetSecret(flags.id, {}).get())
    throw Error(code::kInvalidOption, "there is no secret " + flags.id + " in this store");
  TellOfSecret(flags, "removed");
  return kCompleted;
}

}  // namespace runsdk::cli
