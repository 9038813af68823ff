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

// The rest contends with the transfers of every process.
const unless = (code) => (error) => { if (error.code !== code) throw error; };
await perks.points(input, 1);
if (input % 2 === 0) await perks.prize(input).catch(unless('POLICY_DENIED'));
if (input % 4 === 1) await perks.gift(input).catch(unless('APPROVAL_DENIED'));
if (input % 4 === 3) await perks.letter(input);
for (let count; count = await kv.get('count'), !await kv.compareAndSet('count', count, (count ?? 0) + 1);) {}
await kv.set('stamp ' + input, true).catch(unless('POLICY_DENIED'));
return amount;
)js";

// Each budget and each grant has a twin. One runs out during the test, and the other never does, so
// that its total shows whether every use was counted.
inline constexpr int64_t kPrizes = 40;
inline constexpr int64_t kPoints = 1'000'000;
inline constexpr int64_t kGifts = 20;
inline constexpr int64_t kLetters = 100'000;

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
    RuntimeOptions options{.functions = Kv(),
                           .store = store,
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
          Book({order, account, -amount, std::monostate()}, std::chrono::milliseconds(30));
        });
    options.functions.Add("bank.credit", {.idempotent = true},
                          [this](Call& call, int64_t order, int64_t account, int64_t amount) {
                            Book({order, account, amount, call.idempotency_key()},
                                 std::chrono::milliseconds(5));
                          });
    for (const std::string perk : {"prize", "gift", "letter"}) {
      options.functions.Add("perks." + perk, {.idempotent = true, .approval = perk != "prize"},
                            [this, perk](int64_t order) {
                              Query("INSERT OR IGNORE INTO perks VALUES (?, ?)", {perk, order});
                            });
    }
    options.functions.Add("perks.points", {.idempotent = true, .parameters = {"order", "points"}},
                          [](int64_t, int64_t) {});
    options.policy = Policy::Parse(
        "default = 'allow'\n"
        "[[budget]]\nname = 'prizes'\nfunction = 'perks.prize'\nper = 'scope'\nlimit = " +
        std::to_string(kPrizes) +
        "\n[[budget]]\nname = 'points'\nfunction = 'perks.points'\nsum = 'points'\n"
        "per = 'principal'\nlimit = " +
        std::to_string(kPoints));
    return options;
  }

  static std::future<Outcome> Transfer(Runtime& runtime, int64_t order) {
    return runtime.Run(
        kTransfer,
        {.input = order, .principal = "customer", .idempotency_key = std::to_string(order)});
  }

  // Approves debits. A perk asks only when its grant is used up, and is then denied.
  static void Decide(Runtime& runtime, const Request& request) {
    if (request.kind != RequestKind::kApproval) return;
    const bool is_debit = request.function == "bank.debit";
    runtime.Decide({is_debit ? request.Approve("teller") : request.Deny("teller")}).get();
  }

 private:
  // With time before and after, for a kill to fall into.
  void Book(const internal::sql::Parameters& entry, std::chrono::milliseconds margin) {
    std::this_thread::sleep_for(margin);
    Query("INSERT OR IGNORE INTO entries VALUES (?, ?, ?, ?)", entry);
    std::this_thread::sleep_for(margin);
  }

  std::mutex mutex_;
  std::unique_ptr<internal::sql::Database> database_;
};

}  // namespace runsdk::test
