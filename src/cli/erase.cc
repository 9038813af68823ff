// `runsdk erase`.

#include <algorithm>

#include "cli/commands.h"
#include "cli/ids.h"
#include "cli/inputs.h"
#include "cli/printer.h"
#include "cli/terminal.h"
#include "server/apps/stored_apps.h"
#include "server/auth/tokens.h"
#include "server/record_owners.h"

namespace runsdk::cli {
namespace {

std::string SubjectText(const Erasure& erasure) {
  const std::string scope = erasure.scope.value_or("");
  std::string text = scope.empty() ? "the default scope" : "the scope \"" + OneLine(scope) + "\"";
  if (erasure.principal) text = "the principal \"" + OneLine(*erasure.principal) + "\" in " + text;
  if (erasure.run_id) return "the run " + OneLine(*erasure.run_id) + " of " + text;
  return erasure.principal ? text : text + ", with all of its principals";
}

std::string ErasureWarning(const Erasure& erasure) {
  return "This erases " + SubjectText(erasure) + ".\nIt removes " +
         (erasure.run_id ? "the run with its requests, its grants and the details of its receipts"
                         : "their runs, sessions, requests, grants, kv data, apps, tokens, secrets "
                           "and\nbudget accounts, and the details of their receipts") +
         ".\nWhat is under way is cancelled. This cannot be undone.\n";
}

std::string ErasureText(const Erasure& erasure, const ErasureReport& report) {
  std::string text = "Erased " + SubjectText(erasure) + ".\n  Removed " +
                     Join({Count(report.runs, "run"), Count(report.sessions, "session"),
                           Count(report.requests, "request"), Count(report.grants, "grant"),
                           Count(report.items, "item"), Count(report.secrets, "secret"),
                           Count(report.accounts, "budget account")},
                          ", ") +
                     ".\n  Blanked " + Count(report.receipts, "receipt") + ".\n";
  if (std::max({report.runs, report.sessions, report.requests, report.grants, report.items,
                report.secrets, report.accounts, report.receipts}) == 0) {
    text = "Found nothing to erase of " + SubjectText(erasure) +
           ".\n  Names must match exactly, also in case and spacing.\n";
  }
  text += "  The erasure's receipt has the subject " + report.subject + ".\n";
  if (report.shared_items > 0) {
    text += "Kept " + Count(report.shared_items, "shared item") +
            " that this principal wrote last and others have written too.\nA shared item, such as "
            "a key of kv, belongs to the scope. Check whether it holds their data.\n";
  }
  if (report.unattributed > 0) {
    text += "Kept " + Count(report.unattributed, "row") +
            " of the store with no recorded owner, which may or may not be theirs.\nThese are "
            "secrets that were set without --scope, or rows from an older release that have not\n"
            "been used since. A row gets its owner when it is next used; erase again after that.\n";
  }
  return text;
}

// A token for all scopes belongs to no scope, so no erasure removes it.
void WarnOfKeptToken(Runtime& runtime, const std::string& principal) {
  const auto is_kept = [&](const server::AccessToken& token) {
    return !token.who.scope && token.who.name == principal;
  };
  if (std::ranges::none_of(server::Tokens(runtime).List(), is_kept)) return;
  Print("Kept the tokens of " + OneLine(principal) +
        " that are for all scopes. `runsdk token revoke` removes them.\n");
}

}  // namespace

ExitStatus Erase(const Flags& flags) {
  if (!flags.scope) throw Error(code::kInvalidOption, "erase needs --scope or --default-scope");
  if (!flags.yes && !CanAsk(flags))
    throw Error(code::kInvalidOption,
                "erasing cannot be undone, so without a terminal, or with --json, it needs --yes");
  Runtime runtime = OpenAndMigrate(flags);
  Erasure erasure{.scope = flags.scope, .principal = flags.principal, .by = flags.by};
  if (!flags.run_id.empty()) erasure.run_id = FullId(runtime, flags.run_id, {kRunId});
  if (!flags.yes && !Confirm(ErasureWarning(erasure) + "Erase?")) {
    PrintToStderr("Nothing was erased.\n");
    return kFailed;
  }
  server::RecordOwners(runtime);
  const std::string& scope = *flags.scope;
  if (erasure.principal)
    server::StoredApps(runtime).RecordOwner({.scope = scope, .principal = *erasure.principal});
  const ErasureReport report = runtime.Erase(erasure).get();
  if (flags.json) return PrintJson(report.ToValue()), kCompleted;
  Print(ErasureText(erasure, report));
  if (erasure.principal && scope.empty() && !erasure.run_id)
    WarnOfKeptToken(runtime, *erasure.principal);
  return kCompleted;
}

}  // namespace runsdk::cli
