#include <poll.h>

#include <chrono>
#include <thread>
#include <utility>

#include "base/os/streams.h"
#include "runsdk/errors.h"
#include "store/sql/postgres_link.h"

namespace runsdk::internal::sql {
namespace {

// How long work waits for a server that has gone, which is enough for a restart. After that it
// fails at once, but for a try now and then.
constexpr std::chrono::milliseconds kPatience(5000);
constexpr std::chrono::milliseconds kBetweenTries(100);

// These settings end with the transaction, because a pooler then gives the session to other
// clients. Temporary tables come last in the search path, so that those of other clients cannot
// hide ours. Every statement has an index, which a plan that was made while the tables were small
// would miss. No commit may be reported before it is on disk, whatever the server's default. The
// server ends the transaction of a process that has frozen, and so frees its locks. Before version
// 17, the server has no transaction_timeout.
constexpr char kTransactionSettings[] = R"sql(
SELECT set_config('search_path', 'runsdk, pg_temp', true),
  set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
  set_config('plan_cache_mode', 'force_generic_plan', true),
  set_config('jit', 'off', true), set_config('lock_timeout', '10s', true),
  set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true),
  set_config('idle_in_transaction_session_timeout', '5s', true),
  CASE WHEN current_setting('transaction_timeout', true) IS NOT NULL
    THEN set_config('transaction_timeout', '60s', true) END)sql";

constexpr char kNoTimeLimits[] = R"sql(
SELECT set_config('lock_timeout', '0', true), set_config('statement_timeout', '0', true),
  CASE WHEN current_setting('transaction_timeout', true) IS NOT NULL
    THEN set_config('transaction_timeout', '0', true) END)sql";

// Waits for notifications on a connection of its own, so that the store's connection stays free.
class PostgresListener {
 public:
  PostgresListener(PostgresUrl url, std::function<void()> listener)
      : url_(std::move(url)), listener_(std::move(listener)) {
    thread_ = std::thread([this] { Work(); });
  }
  ~PostgresListener() {
    stop_.Set();
    thread_.join();
  }
  PostgresListener(const PostgresListener&) = delete;
  PostgresListener& operator=(const PostgresListener&) = delete;

 private:
  void Work() {
    static constexpr int kReconnectMs = 500;
    while (!StopsWithin(0)) {
      try {
        if (!Listen()) return Poll();
      } catch (const std::exception&) {
        StopsWithin(kReconnectMs);
      }
    }
  }

  // Gives false at once behind a pooler, where LISTEN would stay in a session that other clients
  // use, and they would get our notifications.
  bool Listen() {
    PostgresLink link(url_);
    if (!link.owns_session()) return false;
    link.Exchange({{"LISTEN runsdk"}});
    // The first call is for what was announced while nobody listened.
    do {
      listener_();
    } while (link.AwaitNotification(stop_.descriptor()));
    return true;
  }

  void Poll() {
    static constexpr int kPollMs = 250;
    while (!StopsWithin(kPollMs)) listener_();
  }

  bool StopsWithin(int timeout_ms) const {
    pollfd stop{.fd = stop_.descriptor(), .events = POLLIN};
    return poll(&stop, 1, timeout_ms) > 0;
  }

  PostgresUrl url_;
  std::function<void()> listener_;
  WakeFlag stop_;
  std::thread thread_;
};

// Statements wait for the next Flush or Commit, and are then sent together.
class Postgres final : public Database {
 public:
  explicit Postgres(const std::string& url) : url_(PostgresUrl::Parse(url)) {}

  const std::string& name() const override { return url_.name; }
  TypeNames types() const override {
    return {.place = "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
            .integer = "BIGINT",
            .text = R"(TEXT COLLATE "C")",
            .bytes = "BYTEA",
            .strict = ""};
  }

  // Every write is durable, since this process can outlive a crash of the server.
  void Begin(Mode mode) override {
    mode_ = mode;
    begun_ = announced_ = false;
    required_ = true;
    last_exchange_ = Clock::now();
    Run(mode == Mode::kRead ? "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
                            : "BEGIN ISOLATION LEVEL READ COMMITTED",
        {});
    Run(kTransactionSettings, {});
    if (mode == Mode::kMigration) Run(kNoTimeLimits, {});
  }

  bool Commit() override {
    Run("COMMIT", {});
    // Inside the transaction, NOTIFY would hold a lock of the whole server until the commit is on
    // disk.
    if (announced_) Run("NOTIFY runsdk", {});
    Send(/*may_repeat=*/mode_ == Mode::kRead);
    begun_ = false;
    return required_;
  }

  void RollBack() noexcept override {
    waiting_.clear();
    try {
      if (begun_ && link_) link_->Exchange({{"ROLLBACK"}});
    } catch (...) {
      link_.reset();
    }
  }

  void Ask(const std::string& sql, const Parameters& parameters, RowReader read) override {
    waiting_.emplace_back(sql, parameters, std::move(read));
  }
  void Flush() override { Send(/*may_repeat=*/true); }

  // Each column is one array, so that any number of rows need only one prepared statement.
  void Insert(const std::string& into, const std::vector<Parameters>& rows,
              const std::string& rest) override {
    static constexpr size_t kBytesAtOnce = size_t{16} << 20;
    for (std::span left(rows); !left.empty();) {
      size_t count = 0;
      for (size_t bytes = 0; count < left.size() && bytes < kBytesAtOnce; ++count) {
        for (const Parameter& cell : left[count])
          bytes += std::holds_alternative<Blob>(cell) ? std::get<Blob>(cell).bytes.size() : 8;
      }
      Statement& statement = waiting_.emplace_back(into + " SELECT * FROM unnest(");
      for (size_t column = 0; column < left.front().size(); ++column) {
        statement.sql += column == 0 ? "?" : ", ?";
        statement.AddColumn(left.first(count), column);
      }
      statement.sql.append(") WHERE {REQUIRED} ").append(rest);
      left = left.subspan(count);
    }
  }

  void Lock(const Numbers& locks, bool shared) override {
    Run(shared ? "SELECT pg_advisory_xact_lock_shared(key) FROM unnest(?) AS key"
               : "SELECT pg_advisory_xact_lock(key) FROM unnest(?) AS key",
        {locks});
  }

  void TryLock(const Numbers& locks, RowReader missed) override {
    Ask("SELECT key FROM unnest(?) AS key WHERE NOT pg_try_advisory_xact_lock(key)", {locks},
        std::move(missed));
  }

  // A setting carries the result to the later statements. An error would do that too, but the
  // server would log it.
  void Require(const std::string& condition, const Parameters& parameters) override {
    Ask("SELECT set_config('runsdk.required', CAST((" + condition + ") IS TRUE AS TEXT), true)",
        parameters, [this](const Row& row) { required_ = row.Bytes(0) == "true"; });
  }

  void KeepAlive() override {
    if (!begun_ || Clock::now() - last_exchange_ < std::chrono::seconds(1)) return;
    Scalar("SELECT 1");
  }

  bool IsEmpty() override {
    const std::string count =
        "SELECT count(*) FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace "
        "WHERE nspname = 'runsdk'";
    if (Scalar(count + " AND relname = 'store_version'") == 1) return false;
    if (Scalar(count) == 0) return true;
    throw Error(code::kInvalidStore,
                "the schema runsdk in " + name() + " is not a runsdk store, and was left as it is");
  }

  void Adopt() override {
    // CREATE SCHEMA needs the privilege to create a schema, even with IF NOT EXISTS.
    if (Scalar("SELECT count(*) FROM pg_namespace WHERE nspname = 'runsdk'") == 0)
      Run("CREATE SCHEMA runsdk", {});
    Run("CREATE TABLE runsdk.store_version (version BIGINT NOT NULL)", {});
    Run("INSERT INTO runsdk.store_version VALUES (0)", {});
  }
  int64_t Version() override { return Scalar("SELECT version FROM runsdk.store_version"); }
  void SetVersion(int64_t version) override {
    Run("UPDATE runsdk.store_version SET version = ?", {version});
  }

  void Announce() override { announced_ = true; }
  void Connect() override { link_.emplace(url_); }
  bool is_connected() const override { return link_.has_value(); }
  // A server that never answered is more likely misspelt than restarting.
  void Tune() override { patient_ = true; }
  void Listen(std::function<void()> listener) override {
    listener_.emplace(url_, std::move(listener));
  }

  // VACUUM blocks no reader or writer. It cannot be part of a transaction, so it is sent alone.
  void Reclaim(bool /*scrub*/) override {
    PostgresLink link(url_);
    std::string tables;
    link.Exchange(
        {{"SELECT string_agg('runsdk.' || quote_ident(tablename), ', ') FROM pg_tables "
          "WHERE schemaname = 'runsdk'",
          {},
          [&](const Row& row) { tables = row.Bytes(0); }}});
    if (!tables.empty()) link.Exchange({{"VACUUM (SKIP_LOCKED) " + tables}}, /*slow=*/true);
  }

  int64_t BackUp(const std::string& /*path*/, const std::string& /*key_file*/) override {
    throw Error(code::kInvalidOption, "backup copies only a SQLite store; for " + name() +
                                          ", use pg_dump --schema=runsdk");
  }

 private:
  using Clock = std::chrono::steady_clock;

  void Send(bool may_repeat) {
    const std::vector<Statement> statements = std::exchange(waiting_, {});
    if (statements.empty()) return;
    try {
      if (!std::exchange(begun_, true)) {
        BeginWith(statements, may_repeat);
      } else if (link_) {
        link_->Exchange(statements, mode_ == Mode::kMigration);
      } else {
        throw Disconnected("the connection was lost");
      }
    } catch (...) {
      link_.reset();
      throw;
    }
    last_exchange_ = Clock::now();
  }

  // Unless the statements include the commit of a write, nothing of the transaction can have been
  // kept yet, so it can start again on a new connection.
  void BeginWith(const std::vector<Statement>& statements, bool may_repeat) {
    if (Clock::now() < next_try_) throw Disconnected(why_down_);
    for (const Clock::time_point start = Clock::now();;) {
      const bool was_connected = link_.has_value();
      try {
        if (!link_) link_.emplace(url_);
        link_->Exchange(statements, mode_ == Mode::kMigration);
        down_ = false;
        return;
      } catch (const Disconnected& error) {
        link_.reset();
        if (down_ || !patient_ || Clock::now() - start > kPatience) {
          down_ = true;
          why_down_ = error.what();
          next_try_ = Clock::now() + kBetweenTries;
          throw;
        }
        if (!may_repeat) throw;
      }
      if (!was_connected) std::this_thread::sleep_for(kBetweenTries);
    }
  }

  PostgresUrl url_;
  std::optional<PostgresLink> link_;
  std::vector<Statement> waiting_;
  Mode mode_ = Mode::kRead;
  Clock::time_point last_exchange_;
  bool required_ = true;
  // The server has heard of this transaction.
  bool begun_ = false;
  bool announced_ = false;
  bool patient_ = false;
  bool down_ = false;
  std::string why_down_;
  Clock::time_point next_try_;
  std::optional<PostgresListener> listener_;
};

}  // namespace

std::unique_ptr<Database> OpenPostgres(const std::string& url) {
  return std::make_unique<Postgres>(url);
}

}  // namespace runsdk::internal::sql
