#include "cli/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cctype>
#include <chrono>
#include <csignal>
#include <iostream>
#include <mutex>

#include "base/net/url.h"
#include "cli/inputs.h"

namespace runsdk::cli {
namespace {

constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP};

std::atomic<int> last_signal = 0;

// Takes the first of each signal while it lives. A second one ends the process as usual.
class SignalTrap {
 public:
  SignalTrap() {
    struct sigaction action{};
    action.sa_handler = [](int signal) { last_signal = signal; };
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    for (size_t i = 0; i < kSignals.size(); ++i) {
      sigaction(kSignals[i], nullptr, &before_[i]);
      // As under nohup.
      if (before_[i].sa_handler != SIG_IGN) sigaction(kSignals[i], &action, nullptr);
    }
  }
  ~SignalTrap() {
    for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &before_[i], nullptr);
  }
  SignalTrap(const SignalTrap&) = delete;
  SignalTrap& operator=(const SignalTrap&) = delete;

 private:
  std::array<struct sigaction, kSignals.size()> before_{};
};

// The loop must not wait for a slow terminal, so it only leaves the lines here.
class LogQueue {
 public:
  void Push(const LogLine& line) {
    const std::scoped_lock lock(mutex_);
    lines_.push_back(line);
  }

  void PrintAll() {
    std::unique_lock lock(mutex_);
    const std::vector<LogLine> lines = std::exchange(lines_, {});
    lock.unlock();
    std::ranges::for_each(lines, PrintLog);
  }

 private:
  std::mutex mutex_;
  std::vector<LogLine> lines_;
};

// Returns the next line in lower case and without spaces, or nothing at the end of the input.
std::optional<std::string> ReadAnswer() {
  std::string answer;
  if (!std::getline(std::cin, answer)) return std::nullopt;
  std::erase_if(answer, [](unsigned char c) { return std::isspace(c) != 0; });
  return internal::LowerCase(answer);
}

}  // namespace

sigset_t HoldSignals() {
  sigset_t signals{};
  for (const int signal : kSignals) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

Outcome Attend(const Flags& flags, Runtime& runtime, const StartAttempt& start) {
  const SignalTrap trap;
  LogQueue logs;
  std::stop_source stop;
  std::future<Outcome> outcome = start(
      [&](const Event& event) {
        if (event.kind == Event::Kind::kLog && !flags.json) logs.Push(event.log);
      },
      stop.get_token());
  for (bool ended = false; !ended; logs.PrintAll()) {
    ended = outcome.wait_for(std::chrono::milliseconds(20)) == std::future_status::ready;
    const int signal = last_signal.exchange(0);
    if (signal == SIGINT) stop.request_stop();
    if (signal == SIGTERM || signal == SIGHUP) runtime.Close();
  }
  return outcome.get();
}

bool CanAsk(const Flags& flags) {
  return !flags.json && isatty(STDIN_FILENO) != 0 && isatty(STDERR_FILENO) != 0;
}

bool Confirm(const std::string& question) {
  PrintToStderr(question + " [y]es, [n]o: ");
  const std::optional<std::string> answer = ReadAnswer();
  return answer == "y" || answer == "yes";
}

std::vector<Decision> AskInPlace(const Flags& flags, const std::vector<Request>& requests,
                                 const Listing& listing) {
  std::vector<Decision> decisions;
  if (!CanAsk(flags)) return decisions;
  for (const Request& request : requests) {
    // Whoever sits here started the run, so a request for others waits for them.
    if (request.kind != RequestKind::kApproval || !request.approvers.empty()) continue;
    PrintToStderr("\n" + RequestText(request, listing));
    for (std::string answer; answer != "l" && answer != "later";) {
      PrintToStderr("Approve? [y]es, [n]o, [l]ater: ");
      const std::optional<std::string> typed = ReadAnswer();
      if (!typed) return decisions;
      answer = *typed;
      if (answer != "y" && answer != "yes" && answer != "n" && answer != "no") continue;
      decisions.push_back(answer[0] == 'y' ? request.Approve(UserName())
                                           : request.Deny(UserName()));
      break;
    }
  }
  return decisions;
}

}  // namespace runsdk::cli
