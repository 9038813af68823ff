#include "runtime/fleet/maintenance.h"

#include <vector>

namespace runsdk::internal {
namespace {

constexpr int64_t kRowsAtOnce = 50;

// `starts` holds only the first bytes of each cell. Each cell is read again in full, inside this
// transaction, since it may have changed.
void ResealCells(Vault& vault, Sealed column, const std::vector<SealedCell>& starts,
                 ResealReport& report) {
  static constexpr int64_t kWhole = int64_t{1} << 30;
  for (const SealedCell& start : starts) {
    for (SealedCell& cell : vault.store().SealedCells(column, start.place - 1, 1, kWhole)) {
      if (cell.place != start.place) continue;
      const std::string context = ContextOf(column, cell.name);
      auto text = Result<std::string>::Of(
          [&] { return vault.keys().Open(context, cell.bytes, context).value(); });
      ++(text.ok() ? report.resealed : report.unreadable);
      if (!text.ok()) continue;
      cell.bytes = vault.keys().Seal(context, text.value());
      vault.store().PutSealedCell(column, cell);
    }
  }
}

void ResealColumn(Services& services, Sealed column, ResealReport& report) {
  for (std::optional<int64_t> after = 0; after;) {
    services.AwaitStore([&](Stored& stored) {
      Vault& vault = stored.vault;
      const std::string& newest = vault.keys().newest_id();
      std::vector<SealedCell> starts = vault.Read([&] {
        return vault.store().SealedCells(column, *after, kRowsAtOnce, std::ssize(newest));
      });
      after = starts.empty() ? std::nullopt : std::optional(starts.back().place);
      std::erase_if(starts, [&](const SealedCell& cell) {
        return cell.bytes.empty() || cell.bytes == newest;
      });
      if (!starts.empty()) vault.Write(true, [&] { ResealCells(vault, column, starts, report); });
    });
  }
}

void SweepItems(Services& services) {
  for (std::vector<std::string> spaces(1); !spaces.empty();) {
    services.AwaitStore([&](Stored& stored) {
      Vault& vault = stored.vault;
      const Millis now = vault.Now();
      vault.Read([&] { spaces = vault.store().SpacesToSweep(now, kRowsAtOnce); });
      for (const std::string& space : spaces)
        vault.Write(false, [&] { vault.store().SweepSpace(space, now); });
    });
  }
}

}  // namespace

int64_t PruneRuns(Services& services, const PruneOptions& options, bool spare_untold) {
  if (!options.older_than_ms)
    throw Error(code::kInvalidOption, "to prune, say how long ago a run must have ended");
  CheckRange("older_than_ms", *options.older_than_ms, 0);
  const Millis until = services.Now() - *options.older_than_ms;
  int64_t pruned = 0;
  for (std::vector<std::string> ids(1); !ids.empty(); pruned += std::ssize(ids)) {
    services.AwaitStore([&](Stored& stored) {
      Store& store = stored.vault.store();
      const auto find = [&] {
        const bool only_told = spare_untold && stored.schedule.AreOutcomesAwaited();
        ids = store.EndedRuns(options.application, until, only_told, kRowsAtOnce);
      };
      stored.vault.Read(find);
      if (ids.empty()) return;
      stored.vault.Write(true, [&] {
        find();
        for (const std::string& id : ids) store.DeleteRun(id);
      });
    });
  }
  SweepItems(services);
  return pruned;
}

ResealReport Reseal(Services& services) {
  ResealReport report;
  for (size_t column = 0; column < RunsdkNames(Sealed()).size(); ++column)
    ResealColumn(services, static_cast<Sealed>(column), report);
  if (report.unreadable == 0)
    services.AwaitStore([](Stored& stored) { stored.vault.ForgetOtherKeys(); });
  return report;
}

}  // namespace runsdk::internal
