// What a store costs when it is full or busy, on SQLite and on a PostgreSQL server on this machine.
// This file lists the rows, and the folder `fleet` has their code. docs/performance.md explains
// them.

#include <benchmark/benchmark.h>

#include <exception>
#include <string_view>

#include "fleet/rows.h"

namespace runsdk::bench {
namespace {

class Table {
 public:
  // For each figure's name, the earlier row whose rate this row's rate is divided by. The figure is
  // left out if a filter has skipped that row.
  using Ratios = std::map<std::string, std::string>;

  void Add(const std::string& name, const std::function<Figures()>& row,
           const Ratios& ratios = {}) {
    const auto run = [this, name, row, ratios](benchmark::State& state) {
      try {
        while (state.KeepRunning()) results_[name] = row();
      } catch (const std::exception& error) {
        failed_ = true;
        return state.SkipWithError(error.what());
      }
      const Figures& figures = results_[name];
      state.counters.insert(figures.begin(), figures.end());
      for (const auto& [ratio, other] : ratios) {
        if (results_.contains(other))
          state.counters[ratio] = figures.at("per_second") / results_[other].at("per_second");
      }
    };
    benchmark::RegisterBenchmark(name, run)->Iterations(1)->Unit(benchmark::kSecond);
  }

  bool failed() const { return failed_; }

 private:
  std::map<std::string, Figures> results_;
  bool failed_ = false;
};

std::string NameOf(Backend backend) {
  if (backend == Backend::kSqlite) return "SQLite";
  return backend == Backend::kPostgres ? "PostgreSQL" : "PostgreSQL delayed";
}

std::string NameOf(const Load& load) {
  return NameOf(load.backend) + ", durable writes, runs: " + std::to_string(load.runs) +
         ", processes: " + std::to_string(load.processes) + ", " +
         Value(load.budgets).As<std::string>();
}

void AddWrites(Table& table, const Load& load) {
  const auto [backend, runs, processes, budgets] = load;
  Table::Ratios ratios;
  if (backend == Backend::kDelayed)
    ratios["vs_direct"] = NameOf({Backend::kPostgres, runs, processes, budgets});
  if (processes > 1) ratios["vs_one_process"] = NameOf({backend, runs, 1, budgets});
  if (budgets != Budgets::kNone)
    ratios["vs_no_budget"] = NameOf({backend, runs, processes, Budgets::kNone});
  table.Add(NameOf(load), [load] { return DurableWrites(load); }, ratios);
}

void AddRows(Table& table) {
  for (const int runs : {1, 64}) AddWrites(table, {Backend::kSqlite, runs});
  for (const Backend backend : {Backend::kPostgres, Backend::kDelayed}) {
    AddWrites(table, {backend, 1});
    for (const Budgets budgets : {Budgets::kNone, Budgets::kOne, Budgets::kEach}) {
      for (const int processes : {1, 4}) AddWrites(table, {backend, 64, processes, budgets});
    }
    table.Add(NameOf(backend) + ", signing alone", [backend] { return Signing(backend); });
  }
  for (const int clients : {1, 64}) {
    const std::string row = ", pgbench, clients: " + std::to_string(clients);
    const std::string direct = NameOf(Backend::kPostgres) + row;
    table.Add(direct, [clients] { return Pgbench(Backend::kPostgres, clients); });
    table.Add(NameOf(Backend::kDelayed) + row,
              [clients] { return Pgbench(Backend::kDelayed, clients); }, {{"vs_direct", direct}});
  }
  table.Add("PostgreSQL delayed, 5,000 approvals, alone", BulkDecision);
  table.Add("PostgreSQL delayed, 5,000 approvals, beside writes", StallByBulkDecision);
  table.Add("SQLite, growth by importing zod", GrowthByModule);
  table.Add("SQLite, growth by viewing a 3 MB photo", GrowthByPhoto);
  for (const Backend backend : {Backend::kSqlite, Backend::kPostgres}) {
    const std::string store = NameOf(backend);
    table.Add(store + ", 56 MiB journal beside writes",
              [backend] { return StallByLargeJournal(backend); });
    table.Add(store + ", parked resumes", [backend] { return ParkedResumes(backend); });
    table.Add(store + ", 100,000 paused runs beside 1,000",
              [backend] { return PausedRuns(backend); });
  }
}

}  // namespace
}  // namespace runsdk::bench

int main(int argc, char** argv) {
  if (argc == 2 && std::string_view(argv[1]) == "--writer") {
    runsdk::bench::WriterMain();
    return 0;
  }
  runsdk::bench::Table table;
  runsdk::bench::AddRows(table);
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return table.failed() ? 1 : 0;
}
