// The commands of `runsdk audit`.

#include <iostream>

#include "cli/commands.h"
#include "cli/ids.h"
#include "cli/inputs.h"
#include "cli/printer.h"

namespace runsdk::cli {

// The runtime has no store, so that no sealing key is needed.
ExitStatus VerifyAudit(const Flags& flags) {
  const bool needs_store = flags.file.empty() || flags.key.empty();
  const AuditReport report =
      OpenWithoutStore(flags)
          .VerifyAudit({.store = needs_store ? StorePath(flags) : "",
                        .file = flags.file == "-" ? "/dev/stdin" : flags.file,
                        .key = TokenOrFile(flags.key),
                        .head = TokenOrFile(flags.head)})
          .get();
  if (flags.json) {
    PrintJson(report.ToValue());
  } else if (report.problem) {
    Print("The audit trail is broken: " + report.problem->message + ".\n");
  } else {
    Print("Verified: " + Count(report.receipts, "receipt") + ".\n  key  " + report.key +
          "\n  head " + report.head + "\n");
  }
  return report.ok() ? kCompleted : kFailed;
}

ExitStatus ExportAudit(const Flags& flags) {
  Runtime runtime = OpenExisting(flags);
  const std::string run_id = flags.run_id.empty() ? "" : FullId(runtime, flags.run_id, {kRunId});
  // Receipts outlast their run, but a mistyped id has neither.
  if (!run_id.empty() && runtime.Receipts({.run_id = run_id, .limit = 1}).get().empty())
    runtime.Get(run_id).get();
  for (ReceiptQuery query{.run_id = run_id, .after = flags.after_receipt, .limit = 500};;) {
    const std::vector<Value> page = runtime.Receipts(query).get();
    if (page.empty()) return kCompleted;
    std::string lines;
    for (const Value& receipt : page) lines.append(receipt.text()) += '\n';
    Print(lines);
    if (!std::cout) throw Error(code::kInvalidOption, "the export could not be written whole");
    const auto last = page.back()["number"].As<int64_t>();
    if (last <= std::exchange(query.after, last))
      throw Error(code::kInvalidStore, "the receipts are out of order; see `runsdk audit verify`");
  }
}

ExitStatus ReplayRun(const Flags& flags) {
  Runtime runtime = OpenExisting(flags);
  const ReplayReport report = runtime.Replay(FullId(runtime, flags.run_id, {kRunId})).get();
  const std::string extent = Count(report.turns, "turn") + " and " + Count(report.calls, "call");
  if (flags.json) {
    PrintJson(report.ToValue());
  } else if (report.error) {
    Print("The replay does not match, after " + extent + ". " + report.error->code + ": " +
          OneLine(report.error->message) + "\n");
  } else {
    Print("The replay matches the journal, in " + extent + ". No function was called.\n");
  }
  return report.matches() ? kCompleted : kFailed;
}

ExitStatus PrintKey(const Flags& flags) {
  const std::string key = Open(flags).PublicKey().get();
  flags.json ? PrintJson(Value::Object({{"key", key}})) : Print(key + "\n");
  return kCompleted;
}

}  // namespace runsdk::cli
