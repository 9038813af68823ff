// The commands of `runsdk audit`.

#include <iostream>

#include "cli/commands.h"
#include "cli/ids.h"
#include "cli/inputs.h"
#include "cli/printer.h"

namespace runsdk::cli {

// The first check uses a runtime without a store, which needs no sealing key and changes nothing.
// The store is opened for writing only if it has receipts to sign.
ExitStatus VerifyAudit(const Flags& flags) {
  const bool needs_store = flags.file.empty() || flags.key.empty();
  const AuditOptions options{.store = needs_store ? StorePath(flags) : "",
                             .file = flags.file == "-" ? "/dev/stdin" : flags.file,
                             .key = TokenOrFile(flags.key),
                             .head = TokenOrFile(flags.head)};
  AuditReport report = OpenWithoutStore(flags).VerifyAudit(options).get();
  std::string why_unsigned;
  if (report.waiting > 0 && flags.file.empty()) {
    try {
      report = OpenExisting(flags).VerifyAudit({.key = options.key, .head = options.head}).get();
    } catch (const Error& error) {
      why_unsigned = "  This command cannot sign: " + OneLine(error.what()) + "\n";
    }
  }
  if (flags.json) {
    PrintJson(report.ToValue());
  } else if (report.problem) {
    Print("The audit trail is broken: " + report.problem->message + ".\n");
  } else {
    Print("Verified: " + Count(report.receipts, "receipt") + ".\n  key  " + report.key +
          "\n  head " + report.head + "\n");
  }
  if (!flags.json && report.waiting > 0) {
    Print("Not checked: " + Count(report.waiting, "receipt") +
          " waiting to be signed by a process that has the store's key.\n" + why_unsigned);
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
  const std::string key = OpenToInspect(flags).PublicKey().get();
  flags.json ? PrintJson(Value::Object({{"key", key}})) : Print(key + "\n");
  return kCompleted;
}

ExitStatus RotateKey(const Flags& flags) {
  const std::string key = OpenAndMigrate(flags).RotateSigningKey().get();
  flags.json ? PrintJson(Value::Object({{"key", key}})) : Print(key + "\n");
  return kCompleted;
}

}  // namespace runsdk::cli
