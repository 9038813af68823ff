// `runsdk packages`.

#include "runsdk/packages.h"

#include "cli/commands.h"
#include "cli/printer.h"

namespace runsdk::cli {

ExitStatus PreparePackages(const Flags& flags) {
  const std::vector<PreparedPackage> prepared = runsdk::PreparePackages(
      flags.packages, flags.packages_from.empty() ? "." : flags.packages_from);
  if (flags.json) {
    PrintJson(Value::Object({{"packages", prepared}}));
  } else {
    for (const auto& [name, version, path] : prepared)
      Print(OneLine(name + " " + version + " is in " + path) + "\n");
  }
  return kCompleted;
}

}  // namespace runsdk::cli
