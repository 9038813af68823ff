#include <unistd.h>

#include <iostream>

#include "cli/commands.h"
#include "cli/ids.h"
#include "cli/inputs.h"
#include "cli/printer.h"

namespace runsdk::cli {
namespace {

// A run has its diff whatever became of it, so a patch can be had after a denial or a conflict.
std::string FindDiff(Runtime& runtime, const std::string& id) {
  std::string run_id = id;
  for (const Request& request :
       id.starts_with("req_") ? runtime.Pending().get() : std::vector<Request>()) {
    if (request.id == id) run_id = request.run_id;
  }
  if (run_id.starts_with("req_"))
    throw Error(code::kUnknownRequest, "no request " + id + " waits; give the id of its run");
  for (const CallRecord& call : runtime.Get(run_id).get().calls) {
    if (call.function == "files.apply" && !MemberOf(call.args[0], "diff").is_undefined())
      return TextIn(call.args[0], "diff");
  }
  throw Error(code::kInvalidOption, "the run " + run_id + " has no staged changes to show");
}

}  // namespace

void PrintPatch(const Flags& flags, const std::string& diff) {
  if (flags.json) {
    PrintJson(Value::Object({{"diff", diff}}));
  } else if (isatty(STDOUT_FILENO) != 0) {
    Print(diff);
  } else if (!(std::cout << diff << std::flush)) {
    throw Error(code::kInvalidOption, "cannot write the patch");
  }
}

ExitStatus Diff(const Flags& flags) {
  Runtime runtime = OpenExisting(flags);
  PrintPatch(flags, FindDiff(runtime, FullId(runtime, flags.id, {kRequestId, kRunId})));
  return kCompleted;
}

}  // namespace runsdk::cli
