#include "approval/z3.h"

#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <chrono>
#include <csignal>
#include <sstream>

#include "base/os/streams.h"
#include "base/text/utf8.h"
#include "runsdk/errors.h"

namespace runsdk::internal {
namespace {

constexpr auto kPatience = std::chrono::seconds(60);
constexpr size_t kMaxOutputBytes = 64 << 20;

[[noreturn]] void Fail(const std::string& problem) { throw Error(code::kProverFailed, problem); }

pid_t Start(const Descriptor& input, const Descriptor& output) {
  // Its own limit ends it even if this process is gone by then.
  std::array<std::string, 4> words{"z3", "-in", "-T:70", "-memory:2048"};
  const std::array<char*, 5> argv{words[0].data(), words[1].data(), words[2].data(),
                                  words[3].data()};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.get(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDERR_FILENO);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error == ENOENT)
    Fail(
        "checking a policy needs the program z3 on the PATH; install the package z3, or z3-solver "
        "with pip");
  if (error != 0) Fail("cannot start z3: " + ErrnoText(error));
  return pid;
}

// Gives false if it has to give up before the end.
bool ReadToEnd(const Descriptor& from, const std::stop_token& stop, std::string& text) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  std::array<char, 16384> buffer{};
  while (!stop.stop_requested() && std::chrono::steady_clock::now() < deadline &&
         text.size() < kMaxOutputBytes) {
    pollfd ready{.fd = from.get(), .events = POLLIN};
    if (poll(&ready, 1, 50) <= 0) continue;
    const ssize_t count =
        Uninterrupted([&] { return read(from.get(), buffer.data(), buffer.size()); });
    if (count <= 0) return true;
    text.append(buffer.data(), static_cast<size_t>(count));
  }
  return false;
}

std::string Run(const std::string& script, const std::stop_token& stop) try {
  auto [from, to] = NewPipe();
  const pid_t pid = Start(NewMemoryFile(script), std::exchange(to, {}));
  std::string text;
  const bool ended = ReadToEnd(from, stop, text);
  if (!ended && pid > 1) kill(pid, SIGKILL);
  Uninterrupted([&] { return waitpid(pid, nullptr, 0); });
  if (stop.stop_requested()) throw Error(code::kRuntimeClosed, "the runtime was closed");
  if (!ended) Fail("z3 found no answer within a minute");
  return text;
} catch (const std::system_error& error) {
  Fail("cannot start z3: " + error.code().message());
}

}  // namespace

std::optional<std::vector<std::string>> Solve(const std::string& problem,
                                              const std::vector<std::string>& terms,
                                              const std::stop_token& stop) {
  std::string script = problem + "(check-sat)\n";
  for (const std::string& term : terms) script += "(eval " + term + " :completion true)\n";
  std::istringstream output(Run(script, stop));
  std::string answer;
  std::getline(output, answer);
  if (answer == "unsat") return std::nullopt;
  std::vector<std::string> values;
  for (std::string line; std::getline(output, line);) values.push_back(line);
  if (answer != "sat" || values.size() != terms.size())
    Fail("z3 found no answer; it said: " + Excerpt(answer, 200));
  return values;
}

}  // namespace runsdk::internal
