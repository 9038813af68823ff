#pragma once

// The system that the runs of the kill test change: a database that knows nothing of runsdk.

#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "runsdk/runsdk.h"
#include "store/sql/database.h"

namespace runsdk::test {

inline constexpr char kTransfer[] = R"js(
const from = input % 5, to = (from + 1 + input % 3) % 5, amount = 1 + (input * 37) % 100;
await bank.balance(from);
await bank.debit(input, from, amount);
if (input % 4 === 0) await new Promise((done) => setTimeout(done, 20));
await Promise.all([bank.credit(input, to, amount - 1), bank.credit(input, 5, 1)]);
return amount;
)js";

class Bank {
 public:
  explicit Bank(const std::string& path) : database_(internal::sql::OpenSqlite(path)) {
    database_->Tune();
  }

  // The first column of the last row.
  int64_t Query(const std::string& sql, const internal::sql::Parameters& parameters = {}) {
    const std::scoped_lock lock(mutex_);
    database_->Begin(internal::sql::Mode::kWrite);
    const int64_t number = database_->Scalar(sql, parameters);
    database_->Commit();
    return number;
  }

  // A debit happens as often as it is called. A credit happens once for each idempotency key.
  RuntimeOptions Options(const std::string& store) {
    RuntimeOptions options{.store = store,
                           .keys = {Key::FromHex(std::string(64, '1'))},
                           .lease_ms = 450,
                           .max_attempts = 1000,
                           .pause_after_ms = 0,
                           .pool = {.standby_tasks = 1}};
    options.functions.Add("bank.balance", {.effect = Effect::kRead}, [this](int64_t account) {
      return Query("SELECT sum(amount) FROM entries WHERE account = ?", {account});
    });
    options.functions.Add(
        "bank.debit", {.approval = [](int64_t, int64_t, int64_t amount) { return amount > 70; }},
        [this](int64_t order, int64_t account, int64_t amount) {
          Book({order, account, -amount, std::monostate()});
        });
    options.functions.Add("bank.credit", {.idempotent = true},
                          [this](Call& call, int64_t order, int64_t account, int64_t amount) {
                            Book({order, account, amount, call.idempotency_key()});
                          });
    return options;
  }

  static std::future<Outcome> Transfer(Runtime& runtime, int64_t order) {
    return runtime.Run(kTransfer, {.input = order, .idempotency_key = std::to_string(order)});
  }

 private:
  // With time before and after, for a kill to fall into.
  void Book(const internal::sql::Parameters& entry) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    Query("INSERT OR IGNORE INTO entries VALUES (?, ?, ?, ?)", entry);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }

  std::mutex mutex_;
  std::unique_ptr<internal::sql::Database> database_;
};

}  // namespace runsdk::test
