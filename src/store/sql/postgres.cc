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
// would miss. No commit may be reported before it is on disk, whatever the server's default. Before
// version 17, the server has no transaction_timeout.
constexpr char kTransactionSettings[] = R"sql(
SELECT set_config('search_path', 'runsdk, pg_temp', true),
  set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
  set_config('jit', 'off', true), set_config('lock_timeout', '10s', true),
  set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true),
  CASE WHEN current_setting('transaction_timeout', true) IS NOT NULL
    THEN set_config('transaction_timeout', '60s', true) END)sql";

// Receipts are one chain, so writers take turns. The server ends the turn of one that has frozen.
// The number is "runsdk" in ASCII.
constexpr char kTakeTurn[] =
    "SELECT set_config('idle_in_transaction_session_timeout', '5s', true), "
    "pg_advisory_xact_lock(125848689796203)";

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

// Statements that give no rows wait for the next that does, or for the commit.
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
    begun_ = announced_ = false;
    const bool reads = mode == Mode::kRead;
    Run(reads ? "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
              : "BEGIN ISOLATION LEVEL READ COMMITTED",
        {});
    Run(kTransactionSettings, {});
    if (!reads) Run(kTakeTurn, {});
  }

  void Commit() override {
    // This way, the statements that are sent again after a lost connection never include a commit.
    if (!begun_) Flush({});
    if (announced_) Run("NOTIFY runsdk", {});
    Run("COMMIT", {});
    Flush({});
  }

  void RollBack() noexcept override {
    waiting_.clear();
    try {
      if (begun_ && link_) link_->Exchange({{"ROLLBACK"}});
    } catch (...) {
      link_.reset();
    }
  }

  void Select(const std::string& sql, const Parameters& parameters,
              const RowReader& read) override {
    Run(sql, parameters);
    Flush(read);
  }

  void Run(const std::string& sql, const Parameters& parameters) override {
    waiting_.emplace_back(sql, parameters);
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
  // A server that never answered is more likely misspelt than restarting.
  void Tune() override { patient_ = true; }
  void Listen(std::function<void()> listener) override {
    listener_.emplace(url_, std::move(listener));
  }

 private:
  using Clock = std::chrono::steady_clock;

  void Flush(const RowReader& read) {
    const std::vector<Statement> statements = std::exchange(waiting_, {});
    try {
      if (!std::exchange(begun_, true)) return BeginWith(statements, read);
      if (!link_) throw Disconnected("the connection was lost");
      link_->Exchange(statements, read);
    } catch (...) {
      link_.reset();
      throw;
    }
  }

  // Nothing of the transaction can have been kept yet, so it can start again on a new connection.
  void BeginWith(const std::vector<Statement>& statements, const RowReader& read) {
    if (Clock::now() < next_try_) throw Disconnected(why_down_);
    for (const Clock::time_point start = Clock::now();;) {
      const bool was_connected = link_.has_value();
      try {
        if (!link_) link_.emplace(url_);
        link_->Exchange(statements, read);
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
      }
      if (!was_connected) std::this_thread::sleep_for(kBetweenTries);
    }
  }

  PostgresUrl url_;
  std::optional<PostgresLink> link_;
  std::vector<Statement> waiting_;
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
