// `runsdk check`.

#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/invocation.h"
#include "cli/printer.h"

namespace runsdk::cli {
namespace {

Runtime OpenForCheck(const Flags& flags) {
  if (!flags.session.empty()) return OpenToInspect(flags, flags.application.value_or(kApplication));
  // The store has the logins that it may take to list a server's tools, but a missing store is not
  // worth creating.
  try {
    if (!flags.config.empty()) return OpenExisting(flags);
  } catch (const Error& error) {
    if (error.code() != code::kInvalidStore) throw;
  }
  return OpenWithoutStore(flags);
}

}  // namespace

ExitStatus Check(const Flags& flags) {
  const Invocation invocation = InvocationOf(flags);
  const Listing listing{.name = invocation.file, .source = ReadScript(flags.file, {})};
  Runtime runtime = OpenForCheck(flags);
  Equipment equipment(runtime, invocation, nullptr);
  equipment.Connect();
  const CheckOptions options{.functions = equipment.functions(),
                             .session = flags.session,
                             .scope = flags.scope.value_or(""),
                             .principal = flags.principal.value_or(UserName())};
  const CheckReport report = runtime.Check(listing.source, options).get();
  PrintProblems(flags, report, listing);
  return report.problems.empty() ? kCompleted : kFailed;
}

}  // namespace runsdk::cli
