// What the server alone can do with the commits of a durable write, as a yardstick for the store.

#include "fleet/rows.h"
#include "support/processes.h"

namespace runsdk::bench {
namespace {

constexpr char kPgbenchTables[] = R"(
CREATE TABLE runs (id int PRIMARY KEY, length int NOT NULL);
CREATE TABLE journal (run int, place int, body bytea NOT NULL, PRIMARY KEY (run, place));
CREATE TABLE receipts (number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, body bytea NOT NULL);
INSERT INTO runs SELECT id, 0 FROM generate_series(0, 63) AS id;
)";

// One commit in one round trip: it advances a run, appends to its journal and adds a receipt.
constexpr char kPgbenchCommit[] = R"(
WITH run AS (UPDATE runs SET length = length + 1 WHERE id = :client_id RETURNING id, length),
     entry AS (INSERT INTO journal SELECT id, length, repeat('j', 150)::bytea FROM run)
INSERT INTO receipts (body) SELECT repeat('r', 500)::bytea FROM run;
)";

double NumberAfter(const std::string& label, const std::string& text) {
  const size_t at = text.find(label);
  Check(at != std::string::npos, "pgbench: " + text);
  return std::stod(text.substr(at + label.size()));
}

}  // namespace

// What pgbench calls a transaction is one pass through its script, and so two commits here.
Figures Pgbench(Backend backend, int clients) {
  Stores stores(backend);
  const std::string url = stores.New().store;
  stores.Sql(kPgbenchTables);
  const test::Scratch scratch;
  const std::string script =
      scratch.Write("write.sql", std::string(kPgbenchCommit) + kPgbenchCommit);
  const std::string report =
      OutputOf({RUNSDK_PGBENCH, "--no-vacuum", "--protocol=prepared", "--time=5",
                "--client=" + std::to_string(clients), "--file=" + script, url});

  const double writes = NumberAfter("transactions actually processed: ", report);
  Check(writes > 0 && std::stod(stores.Sql("SELECT count(*) FROM receipts")) == 2 * writes,
        "pgbench");
  if (stores.proxy() != nullptr) {
    // The true count is known here, so this checks the proxy. Connecting takes the remainder.
    const double remainder = static_cast<double>(stores.proxy()->round_trips()) - 2 * writes;
    Check(remainder > 0 && remainder < 15 * (clients + 1), "the proxy's count of round trips");
  }
  return {{"per_second", NumberAfter("tps = ", report)}};
}

}  // namespace runsdk::bench
