#pragma once

// What the rows of fleet_bench share. Each other file in this folder holds one kind of row.

#include <runsdk/runsdk.h>

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "support/delay_proxy.h"
#include "support/postgres_server.h"
#include "support/scratch.h"

namespace runsdk::bench {

using Clock = std::chrono::steady_clock;
// What a row prints, by name.
using Figures = std::map<std::string, double>;

// kDelayed is PostgreSQL behind a proxy that adds 1 ms each way.
enum class Backend : uint8_t { kSqlite, kPostgres, kDelayed };

// Makes new stores on one backend. On PostgreSQL they share a server, which lasts as long as this
// object.
class Stores {
 public:
  explicit Stores(Backend backend);

  // With kDelayed, only the newest store can be reached.
  RuntimeOptions New();

  // The path or URL of the newest store, without any proxy.
  const std::string& direct() const { return direct_; }
  // Runs statements on the newest PostgreSQL store, and returns their rows as text.
  std::string Sql(const std::string& statements) const;
  // Each is null if the backend has none.
  const test::PostgresServer* server() const { return server_ ? &*server_ : nullptr; }
  test::DelayProxy* proxy() { return proxy_ ? &*proxy_ : nullptr; }

 private:
  Backend backend_;
  test::Scratch scratch_;
  std::optional<test::PostgresServer> server_;
  std::optional<test::DelayProxy> proxy_;
  std::string direct_;
  int made_ = 0;
};

// These throw if the result of `what` is wrong, which fails the row.
void Check(bool holds, const std::string& what);
void CheckReturns(const Outcome& outcome, const Value& expected, const std::string& what);
// What a command prints. It must succeed.
std::string OutputOf(const std::vector<std::string>& arguments);

// A zygote optimizes itself after its first 40 forks, which takes about half a second of CPU time.
// This makes it do so now, and waits until it is idle, so that no row times that work.
void WarmUpZygote(Runtime& runtime);

double Millis(Clock::duration duration);
double MillisOf(const std::function<void()>& step);
double Median(std::vector<double> samples);
// Letters in no pattern, so that a store cannot keep two such texts as one.
std::string RandomText(size_t size);

// Whether the writes charge no budget, all the same budget, or a budget for each run.
enum class Budgets : uint8_t { kNone, kOne, kEach };
RUNSDK_ENUM(Budgets, "no budget", "one budget", "a budget each")

struct Load {
  Backend backend = Backend::kSqlite;
  // The runs are divided evenly among the processes.
  int runs = 1;
  int processes = 1;
  Budgets budgets = Budgets::kNone;
};

Figures DurableWrites(const Load& load);
// The work of each process that DurableWrites starts, as `fleet_bench --writer`.
void WriterMain();
Figures Signing(Backend backend);
Figures Pgbench(Backend backend, int clients);
Figures BulkDecision();
Figures StallByBulkDecision();
Figures StallByLargeJournal(Backend backend);
Figures ParkedResumes(Backend backend);
Figures GrowthByModule();
Figures GrowthByPhoto();
Figures PausedRuns(Backend backend);

}  // namespace runsdk::bench
