#include "crashes/simulated_connection.h"

#include <utility>

namespace runsdk::test::crashes {
namespace {

using namespace internal;

constexpr char kPlanned[] = "planned";
constexpr char kLockTimeout[] = "canceling statement due to lock timeout";

// A suspended process must not look frozen to the server, however slow this machine is. The server
// never crashes here, so commits need not wait for the disk.
constexpr char kSettings[] = R"sql(
SELECT set_config('lock_timeout', ?, true), set_config('synchronous_commit', 'off', true),
  set_config('idle_in_transaction_session_timeout', '0', true))sql";

constexpr char kOtherTransactions[] = R"sql(
SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()
  AND backend_type = 'client backend' AND xact_start IS NOT NULL AND pid != pg_backend_pid())sql";

bool Drops(Bug bug, LockKind kind) {
  return (bug == Bug::kNoAccountLock && kind == LockKind::kAccount) ||
         (bug == Bug::kNoSpaceLock && kind == LockKind::kSpace) ||
         (bug == Bug::kNoControlsLock && kind == LockKind::kControls);
}

bool Reads(const std::string& statement, const std::string& table) {
  return statement.find("FROM " + table) != std::string::npos;
}

std::string WithBug(Bug bug, std::string statement) {
  if ((bug == Bug::kNoRunLock && Reads(statement, "runs")) ||
      (bug == Bug::kNoGrantLock && Reads(statement, "grants")))
    return sql::Expand(std::move(statement), {{"{FOR UPDATE}", ""}, {"{SKIP LOCKED}", ""}});
  return statement;
}

class SimulatedConnection final : public sql::Database {
 public:
  SimulatedConnection(World& world, Line& line) : world_(world), line_(line), real_(line.real) {}

  void Begin(sql::Mode mode) override {
    if (world_.Pick(20) == 0) Suspend(1 + world_.Pick(10), /*open=*/false);
    writes_ = mode != sql::Mode::kRead;
    contended_ = conditional_ = false;
    line_.on_commit.clear();
    real_.Begin(mode);
    if (writes_ && world_.overlaps())
      real_.Run(kSettings, {world_.open_transactions > 0 ? "1ms" : "10s"});
  }

  void Flush() override {
    Exchange([&] { real_.Flush(); });
    if (MayOverlap() && world_.Pick(10) < (contended_ ? 7 : 1)) SuspendOpen();
  }

  bool Commit() override {
    if (!writes_ || !line_.started) return real_.Commit();
    // The server, too, can be slow between the last statement and the commit.
    if (MayOverlap() && world_.Pick(20) < (conditional_ ? 5 : 1)) {
      Exchange([&] { real_.Flush(); });
      SuspendOpen();
    }
    if ((world_.faulty && line_.outage-- > 0) || world_.Fault(20)) throw sql::Failed(kPlanned);
    bool committed = false;
    Exchange([&] { committed = real_.Commit(); });
    if (committed) OnCommitted();
    if (!world_.Fault(20)) return committed;
    ++world_.tally.lost_answers;
    throw sql::Failed(kPlanned);
  }

  void Ask(const std::string& text, const sql::Parameters& parameters,
           sql::RowReader read) override {
    // The order of rows that tie would depend on where earlier schedules left free space.
    std::string ordered = sql::Expand(text, {{"ORDER BY due_at", "ORDER BY due_at, id"}});
    contended_ = contended_ || Reads(text, "grants");
    real_.Ask(WithBug(world_.bug, std::move(ordered)), parameters, std::move(read));
  }

  void Require(const std::string& condition, const sql::Parameters& parameters) override {
    conditional_ = true;
    real_.Require(WithBug(world_.bug, condition), parameters);
  }

  void Lock(const sql::Numbers& locks, bool shared) override {
    if (const sql::Numbers kept = Kept(locks); !kept.empty()) real_.Lock(kept, shared);
  }
  void TryLock(const sql::Numbers& locks, sql::RowReader missed) override {
    if (const sql::Numbers kept = Kept(locks); !kept.empty())
      real_.TryLock(kept, std::move(missed));
  }

  const std::string& name() const override { return real_.name(); }
  sql::TypeNames types() const override { return real_.types(); }
  void RollBack() noexcept override { real_.RollBack(); }
  void Insert(const std::string& into, const std::vector<sql::Parameters>& rows,
              const std::string& rest) override {
    real_.Insert(into, rows, rest);
  }
  bool IsEmpty() override { return real_.IsEmpty(); }
  void Adopt() override { real_.Adopt(); }
  int64_t Version() override { return real_.Version(); }
  void SetVersion(int64_t version) override { real_.SetVersion(version); }
  void Announce() override { real_.Announce(); }
  void Listen(std::function<void()> listener) override { real_.Listen(std::move(listener)); }
  void Reclaim(bool scrub) override { real_.Reclaim(scrub); }
  int64_t BackUp(const std::string& path, const std::string& key_file) override {
    return real_.BackUp(path, key_file);
  }

 private:
  bool MayOverlap() const { return writes_ && world_.overlaps(); }

  // Returns the locks that the bug does not drop.
  sql::Numbers Kept(const sql::Numbers& locks) {
    sql::Numbers kept;
    for (const int64_t lock : locks) {
      const auto kind = static_cast<LockKind>(lock >> 56);
      contended_ = contended_ || kind == LockKind::kAccount || kind == LockKind::kSpace;
      if (!Drops(world_.bug, kind)) kept.push_back(lock);
    }
    return kept;
  }

  void SuspendOpen() { Suspend(1 + world_.Pick(contended_ ? 100 : 15), /*open=*/true); }

  void Suspend(int64_t steps, bool open) {
    if (!line_.started || !world_.interleave) return;
    line_.suspended = true;
    if (open) ++world_.open_transactions;
    Checking([&] { world_.interleave(steps); });
    if (open) --world_.open_transactions;
    line_.suspended = false;
  }

  void OnCommitted() {
    ++line_.commits;
    if (world_.open_transactions > 0) ++world_.tally.overlaps.value();
    for (const auto& note : std::exchange(line_.on_commit, {})) Checking(note);
  }

  void Checking(const std::function<void()>& work) try {
    if (!world_.broken) work();
  } catch (...) {
    if (!world_.broken) world_.broken = std::current_exception();
  }

  void Exchange(const std::function<void()>& send) try {
    send();
  } catch (const sql::Failed& error) {
    if (std::string_view(error.what()) != kLockTimeout || world_.open_transactions == 0) throw;
    line_.blocked = true;
    ++world_.tally.lock_waits.value();
    AwaitRollback();
    throw;
  }

  // The server reports an error before it frees the transaction's locks. What the next step finds
  // locked must not depend on how soon the server does so.
  void AwaitRollback() {
    real_.RollBack();
    for (bool lingers = true; lingers;) {
      real_.Begin(sql::Mode::kRead);
      lingers = real_.Scalar(kOtherTransactions) > world_.open_transactions;
      real_.Commit();
    }
  }

  World& world_;
  Line& line_;
  sql::Database& real_;
  bool writes_ = false;
  // The transaction uses a budget, a grant or a space, or its commit has a condition. It is then
  // suspended more often, since there is more that could go wrong.
  bool contended_ = false;
  bool conditional_ = false;
};

}  // namespace

std::unique_ptr<sql::Database> OpenSimulated(World& world, Line& line) {
  return std::make_unique<SimulatedConnection>(world, line);
}

bool IsSimulatedFailure(const std::exception_ptr& error) try {
  std::rethrow_exception(error);
} catch (const Error& failure) {
  const std::string_view message = failure.what();
  return failure.code() == code::kStoreFailed &&
         (message.ends_with(kPlanned) || message.ends_with(kLockTimeout));
} catch (...) {
  return false;
}

}  // namespace runsdk::test::crashes
