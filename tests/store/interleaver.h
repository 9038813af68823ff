#pragma once

// Makes the transactions of other connections interleave in a chosen way on a real PostgreSQL
// server. It works through triggers in the test's database, so the store needs no hook for it.

#include <cstdint>
#include <memory>
#include <string>

struct pg_conn;

namespace runsdk::test {

// Selects a transaction by a row that it changes.
struct RowChange {
  std::string table{};
  // The condition of a trigger, such as "NEW.state = 'paused'".
  std::string when = "true";
  std::string events = "INSERT OR UPDATE";
};

class Interleaver {
 public:
  // Connects to the server itself, even if `url` is the address of a pooler.
  explicit Interleaver(const std::string& url);

  // The next transaction that makes `change` will stop just before it commits, with all its locks.
  // Other transactions that make the same change are not stopped.
  void HoldNext(const RowChange& change);
  bool IsHolding();
  void Release();

  // Counts the applications, by `application_name`, that wait for a lock. The application of the
  // held transaction is left out.
  int64_t BlockedRivals();
  // Whether two transactions wait for each other.
  bool HasDeadlock();

  // Makes each transaction that changes `table` take longer to commit, so that more overlap.
  void SlowDown(const std::string& table);
  // Makes the database ignore the store's named locks of one kind, which is a LockKind. Call it
  // before the store is used.
  void IgnoreLocks(int kind);

  // Returns the first column of the first row, or 0. Throws if the statement fails.
  int64_t Number(const std::string& sql);

 private:
  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
  int holds_ = 0;
};

}  // namespace runsdk::test
