// An application with a store. One process starts a script; any later one decides and resumes it.
//
//   refund_desk STATE DATA start SCRIPT
//   refund_desk STATE DATA decide [ORDER_TO_DENY...]
//
// STATE is a folder for the store and for payments.log, which stands in for a payment provider.
// DATA is the folder that the script may read.

#include <runsdk/runsdk.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <mutex>
#include <sstream>
#include <string>
#include <vector>

namespace {

// It pays each time that it is called, so a repeated call would show.
void Pay(const std::string& log_path, const std::string& order, double amount) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  std::ofstream log(log_path, std::ios::app);
  log << std::quoted(order) << ' ' << std::fixed << std::setprecision(2) << amount << " by process "
      << getpid() << '\n';
  if (!log.flush()) throw runsdk::OutcomeUnknown("cannot write " + log_path);
}

runsdk::Verdict JudgeRefund(const std::string&, double amount) {
  if (amount <= 0) return runsdk::Verdict::Deny("the amount must be positive");
  return amount > 100 ? runsdk::Verdict::Ask("a refund over 100") : runsdk::Verdict::Allow();
}

void Say(const std::string& text) { std::cout << "  " << runsdk::VisibleText(text) << '\n'; }

bool Show(const runsdk::Outcome& outcome) {
  for (const runsdk::LogLine& line : outcome.logs) Say("log: " + line.text);
  for (const runsdk::Request& request : outcome.requests) {
    Say("waits: " + request.function + std::string(request.args.text()) + ", " + request.reason);
  }
  if (outcome.paused()) Say("paused");
  if (outcome.completed()) Say("completed: " + std::string(outcome.value.text()));
  if (outcome.failed()) Say("failed: " + outcome.error.code + ": " + outcome.error.message);
  return !outcome.failed();
}

bool Start(runsdk::Runtime& runtime, const std::string& script_path) {
  std::ostringstream source;
  if (!(source << std::ifstream(script_path).rdbuf()))
    throw std::runtime_error("cannot read " + script_path);
  return Show(runtime.Run(source.str(), {.principal = "agent:refunds"}).get());
}

bool Decide(runsdk::Runtime& runtime, const std::vector<std::string>& to_deny) {
  const std::vector<runsdk::Request> requests = runtime.Pending().get();
  if (requests.empty()) throw std::runtime_error("nothing waits for a decision");
  std::vector<runsdk::Decision> decisions;
  for (const runsdk::Request& request : requests) {
    if (request.run_id != requests[0].run_id) continue;
    const auto order = request.args[0].As<std::string>();
    const bool deny = std::ranges::find(to_deny, order) != to_deny.end();
    Say((deny ? "deny " : "approve ") + order);
    decisions.push_back(deny ? request.Deny("user:4", order + " has turned up")
                             : request.Approve("user:4"));
  }
  return Show(runtime.Resume({.run_id = requests[0].run_id}, decisions).get());
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> args(argv + 1, argv + argc);
  const bool starts = args.size() == 4 && args[2] == "start";
  if (!starts && (args.size() < 3 || args[2] != "decide")) {
    throw std::runtime_error(
        "usage: refund_desk STATE DATA (start SCRIPT | decide [ORDER_TO_DENY...])");
  }

  runsdk::Runtime runtime(
      {.functions = runsdk::Files({.read = args[1]}), .store = args[0] + "/runs.db"});
  runtime.Add("payments.refund",
              {.description = "Refund an order",
               .approval = JudgeRefund,
               .parameters = {"order", "amount"}},
              [&](const std::string& order, double amount) {
                Pay(args[0] + "/payments.log", order, amount);
              });

  Say("process " + std::to_string(getpid()));
  return (starts ? Start(runtime, args[3]) : Decide(runtime, {args.begin() + 3, args.end()})) ? 0
                                                                                              : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
