// host STORE (start SOURCE | resume CHECKPOINT REQUEST). See test_packages.py.

#include <runsdk/runsdk.h>

#include <iostream>
#include <string>
#include <vector>

int main(int argc, char** argv) try {
  const std::vector<std::string> args(argv + 1, argv + argc);
  runsdk::Runtime runtime(
      {.store = args.at(0),
       .keys = {runsdk::Key::FromHex(
           "0101010101010101010101010101010101010101010101010101010101010101")}});
  const auto same = [](const runsdk::Value& value) { return value; };
  runtime.Add("echo", same).Add("gate", {.approval = runsdk::kAlways}, same);

  runsdk::Checkpoint checkpoint;
  (args[0].empty() ? checkpoint.continuation : checkpoint.run_id) = args.at(2);
  const runsdk::Outcome outcome =
      args[1] == "start"
          ? runtime.Run(args[2]).get()
          : runtime
                .Resume(checkpoint,
                        {{.request_id = args.at(3), .action = runsdk::Action::kApprove}})
                .get();
  if (outcome.paused()) {
    std::cout << (args[0].empty() ? outcome.continuation : outcome.run_id) << ' '
              << outcome.requests[0].id << '\n';
  } else {
    std::cout << (outcome.completed() ? outcome.value.As<std::string>() : outcome.error.message)
              << '\n';
  }
} catch (const runsdk::Error& error) {
  std::cout << error.code() << '\n';
} catch (const std::exception&) {
  return 1;
}
