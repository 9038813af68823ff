#include "store/interleaver.h"

#include <libpq-fe.h>

#include <array>
#include <stdexcept>

namespace runsdk::test {
namespace {

// Each hold has two advisory locks. The first transaction to get the lock (2, hold) waits for the
// lock (1, hold), which the test has. A key of two numbers never collides with a key of one number,
// which is the form that the store uses.
constexpr char kHoldFunction[] = R"sql(
CREATE OR REPLACE FUNCTION public.hold() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0 AS $$
BEGIN
  IF pg_try_advisory_xact_lock(2, TG_ARGV[0]::int) THEN
    PERFORM pg_advisory_xact_lock_shared(1, TG_ARGV[0]::int);
  END IF;
  RETURN NULL;
END $$)sql";

constexpr char kHeldSessions[] = R"sql(
FROM pg_stat_activity WHERE pg_backend_pid() = ANY (pg_blocking_pids(pid)))sql";

// An empty `port` leaves the port of the URL.
pg_conn* ConnectToPort(const std::string& url, const std::string& port) {
  const std::array<const char*, 3> names{"dbname", "port", nullptr};
  const std::array<const char*, 3> values{url.c_str(), port.c_str(), nullptr};
  return PQconnectdbParams(names.data(), values.data(), 1);
}

}  // namespace

Interleaver::Interleaver(const std::string& url) : connection_(ConnectToPort(url, ""), PQfinish) {
  connection_.reset(ConnectToPort(url, std::to_string(Number("SELECT inet_server_port()"))));
  Number(kHoldFunction);
}

void Interleaver::HoldNext(const RowChange& change) {
  const std::string hold = std::to_string(++holds_);
  Number("SELECT 1 FROM pg_advisory_lock(1, " + hold + ")");
  Number("CREATE CONSTRAINT TRIGGER hold_" + hold + " AFTER " + change.events + " ON runsdk." +
         change.table + " INITIALLY DEFERRED FOR EACH ROW WHEN (" + change.when +
         ") EXECUTE FUNCTION public.hold(" + hold + ")");
}

bool Interleaver::IsHolding() {
  return Number(std::string("SELECT count(*) ") + kHeldSessions) > 0;
}

void Interleaver::Release() { Number("SELECT 1 FROM pg_advisory_unlock_all()"); }

int64_t Interleaver::BlockedRivals() {
  return Number(std::string("SELECT count(DISTINCT application_name) FROM pg_stat_activity "
                            "WHERE datname = current_database() AND pg_blocking_pids(pid) != '{}' "
                            "AND application_name NOT IN (SELECT application_name ") +
                kHeldSessions + ")");
}

bool Interleaver::HasDeadlock() {
  // The sessions are not all read at one instant, so only a cycle that is seen twice counts.
  const std::string cycle =
      "SELECT sum(pid) FROM pg_stat_activity, unnest(pg_blocking_pids(pid)) AS blocker "
      "WHERE datname = current_database() AND pid = ANY (pg_blocking_pids(blocker))";
  const int64_t sessions = Number(cycle);
  return sessions != 0 && Number(cycle) == sessions;
}

void Interleaver::SlowDown(const std::string& table) {
  Number(
      "CREATE OR REPLACE FUNCTION public.linger() RETURNS trigger LANGUAGE plpgsql AS "
      "'BEGIN PERFORM pg_sleep(0.1); RETURN NULL; END'");
  Number("CREATE CONSTRAINT TRIGGER linger AFTER INSERT OR UPDATE ON runsdk." + table +
         " INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION public.linger()");
}

// The server finds a built-in function by its number, so the function has to be renamed rather than
// replaced. Each database has its own catalog, so no other database is affected.
void Interleaver::IgnoreLocks(int kind) {
  for (const std::string name : {"pg_advisory_xact_lock", "pg_advisory_xact_lock_shared"}) {
    Number("ALTER FUNCTION pg_catalog." + name + "(bigint) RENAME TO real_" + name);
    Number("CREATE FUNCTION pg_catalog." + name +
           "(key bigint) RETURNS void LANGUAGE plpgsql AS 'BEGIN IF key >> 56 != " +
           std::to_string(kind) + " THEN PERFORM real_" + name + "(key); END IF; END'");
  }
  Number("ALTER FUNCTION pg_catalog.pg_try_advisory_xact_lock(bigint) RENAME TO real_try_lock");
  Number(
      "CREATE FUNCTION pg_catalog.pg_try_advisory_xact_lock(key bigint) RETURNS boolean LANGUAGE "
      "sql "
      "AS 'SELECT CASE WHEN key >> 56 = " +
      std::to_string(kind) + " THEN true ELSE real_try_lock(key) END'");
}

int64_t Interleaver::Number(const std::string& sql) {
  const std::unique_ptr<PGresult, void (*)(PGresult*)> result(
      PQexec(connection_.get(), sql.c_str()), PQclear);
  const ExecStatusType status = PQresultStatus(result.get());
  if (status != PGRES_TUPLES_OK && status != PGRES_COMMAND_OK)
    throw std::runtime_error(sql + ": " + PQerrorMessage(connection_.get()));
  if (PQntuples(result.get()) == 0 || PQgetisnull(result.get(), 0, 0) != 0) return 0;
  return std::stoll(PQgetvalue(result.get(), 0, 0));
}

}  // namespace runsdk::test
