#include "store/sql/sqlite_files.h"

#include <gtest/gtest.h>
#include <sqlite3.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <future>
#include <map>
#include <random>
#include <set>
#include <thread>

#include "runsdk/errors.h"
#include "store/sql/database.h"
#include "store/sql/sqlite_vfs.h"
#include "support/scratch.h"

namespace runsdk::test::sqlite_files {
namespace {

namespace fs = std::filesystem;
namespace sql = internal::sql;
using Names = std::set<std::string>;
using testing::IsSubstring;

class Connection {
 public:
  explicit Connection(const std::string& path, bool set_up = true) {
    sqlite3_open_v2(path.c_str(), &raw_, SQLITE_OPEN_READWRITE, sql::LockKeepingVfs());
    sqlite3_busy_timeout(raw_, 60'000);
    if (set_up) sql::SetUpFile(raw_);
  }
  ~Connection() { sqlite3_close_v2(raw_); }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  sqlite3* get() const { return raw_; }

  // Returns the first column of the last row.
  std::string Run(const std::string& statements) const {
    std::string result;
    const auto keep = [](void* out, int, char** values, char**) {
      *static_cast<std::string*>(out) = values[0] == nullptr ? "" : values[0];
      return 0;
    };
    if (sqlite3_exec(raw_, statements.c_str(), keep, &result, nullptr) != SQLITE_OK)
      throw std::runtime_error(sqlite3_errmsg(raw_));
    return result;
  }

 private:
  sqlite3* raw_ = nullptr;
};

constexpr char kNotes[] = R"sql(
PRAGMA journal_mode = WAL;
PRAGMA synchronous = OFF;
CREATE TABLE notes (id INTEGER PRIMARY KEY, owner TEXT, name TEXT, body TEXT);
CREATE INDEX notes_by_name ON notes (name);
)sql";

// Adds `rows` pages of data that belongs to nobody.
void AddBulk(const Connection& connection, int rows) {
  connection.Run(
      "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < " +
      std::to_string(rows) +
      ") INSERT INTO notes (owner, name, body) SELECT 'bulk', i, printf('%.4000c', 'b') FROM n");
}

// Writes notes in a seeded order, and remembers what the table must hold. The name and the body of
// a note repeat the name of its owner, such as "<owner 3>".
class NoteWriter {
 public:
  NoteWriter(const Connection& connection, unsigned seed)
      : connection_(connection), random_(seed) {}

  void Write(int count, unsigned owners) {
    connection_.Run("BEGIN IMMEDIATE");
    for (int i = 0; i < count; ++i) {
      const std::string id = std::to_string(-1 - static_cast<int>(random_() % 3000));
      const std::string owner = "<owner " + std::to_string(random_() % owners) + ">";
      const std::string name = std::to_string(random_()) + Repeat(owner, 1 + random_() % 8);
      const std::string body = Repeat(owner, random_() % (random_() % 50 == 0 ? 1500 : 40));
      connection_.Run("REPLACE INTO notes VALUES (" + id + ", '" + owner + "', '" + name + "', '" +
                      body + "')");
      notes_[id] = owner + name + body;
    }
    connection_.Run("COMMIT");
  }

  void Erase(const std::string& owner) {
    connection_.Run("DELETE FROM notes WHERE owner = '" + owner + "'");
    std::erase_if(notes_, [&](const auto& note) { return note.second.starts_with(owner); });
  }

  void ExpectIntact(const Connection& reader) const {
    EXPECT_EQ(reader.Run("PRAGMA integrity_check"), "ok");
    EXPECT_EQ(reader.Run("SELECT count(*) FROM notes WHERE id < 0"), std::to_string(notes_.size()));
    for (const auto& [id, text] : notes_)
      ASSERT_EQ(reader.Run("SELECT owner || name || body FROM notes WHERE id = " + id), text);
  }

 private:
  static std::string Repeat(const std::string& text, size_t count) {
    std::string result;
    while (count-- > 0) result += text;
    return result;
  }

  const Connection& connection_;
  std::mt19937 random_;
  std::map<std::string, std::string> notes_;
};

// Repeats `step` on another thread for as long as it lasts.
std::jthread Repeatedly(std::function<void()> step) {
  return std::jthread([step = std::move(step)](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      ASSERT_NO_THROW(step());
      std::this_thread::sleep_for(std::chrono::microseconds(300));
    }
  });
}

// Returns the message, after the code if there is one.
std::string FailureOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.code() + ": " + error.what();
  } catch (const sql::Failed& failure) {
    return failure.what();
  }
  return "no failure";
}

class SqliteFiles : public testing::Test {
 protected:
  SqliteFiles() { store_.Run(kNotes); }

  static bool Holds(const std::string& path, const std::string& text) {
    return (ReadFile(path) + ReadFile(path + "-wal") + ReadFile(path + "-shm")).find(text) !=
           std::string::npos;
  }

  static Names NamesIn(const Scratch& folder) {
    Names names;
    for (const auto& entry : fs::directory_iterator(folder.path()))
      names.insert(entry.path().filename());
    return names;
  }

  std::string CopyOfFormat1() const {
    return folder_.Write("old.db", ReadFile(RUNSDK_SOURCE_DIR "/tests/frozen/store-1.sqlite"));
  }

  // Leaves rows of owners 3 to 7 deleted.
  static void WriteAndErase(NoteWriter& writer) {
    writer.Write(6000, 8);
    for (const char digit : std::string("34567"))
      writer.Erase(std::string("<owner ") + digit + ">");
  }

  static bool HoldsErased(const std::string& path) {
    return std::ranges::any_of(std::string("34567"), [&](char digit) {
      return Holds(path, std::string("r ") + digit + ">");
    });
  }

  Scratch folder_;
  Scratch backups_;
  std::string path_ = folder_.Write("store.db", "");
  Connection store_{path_};
};

TEST_F(SqliteFiles, SettingUpLeavesForeignFilesAsTheyAre) {
  EXPECT_EQ(store_.Run("PRAGMA auto_vacuum"), "2");
  const std::string full = folder_.Write("full.db", "");
  Connection(full, false).Run("PRAGMA auto_vacuum = FULL; CREATE TABLE t (x)");
  for (const std::string& path : {full, CopyOfFormat1(), folder_.Write("byte", "x"),
                                  folder_.Write("text", std::string(5000, 'x'))}) {
    const std::string before = ReadFile(path);
    EXPECT_NO_THROW(Connection{path}) << path;
    EXPECT_TRUE(ReadFile(path) == before) << path;
  }
}

TEST_F(SqliteFiles, ManyConnectionsSetUpOneNewFileAtOnce) {
  const std::string path = folder_.Write("new.db", "");
  std::vector<std::future<std::string>> modes(6);
  for (auto& mode : modes) {
    mode = std::async(std::launch::async, [&] {
      return Connection(path).Run(
          "BEGIN IMMEDIATE; CREATE TABLE IF NOT EXISTS t (x); COMMIT; PRAGMA auto_vacuum");
    });
  }
  for (auto& mode : modes) EXPECT_EQ(mode.get(), "2");
}

TEST_F(SqliteFiles, ABackupIsAPrivateSnapshotWithItsKeyAndNoDeletedData) {
  store_.Run("PRAGMA application_id = 7; PRAGMA user_version = 9; PRAGMA secure_delete = OFF");
  NoteWriter writer(store_, 1);
  WriteAndErase(writer);
  // The backup needs no write lock, and does not see what is uncommitted.
  store_.Run("BEGIN IMMEDIATE; DELETE FROM notes");
  const std::string path = backups_ / "it's a copy";
  const int64_t size = sql::BackUp(Connection(path_).get(), path, folder_.Write("key", "secret"));

  EXPECT_EQ(NamesIn(backups_), (Names{"it's a copy", "it's a copy.key"}));
  EXPECT_EQ(size, static_cast<int64_t>(fs::file_size(path)));
  EXPECT_EQ(ReadFile(path + ".key"), "secret");
  for (const std::string& file : {path, path + ".key"})
    EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_FALSE(HoldsErased(path));
  const Connection copy(path);
  writer.ExpectIntact(copy);
  EXPECT_EQ(copy.Run("PRAGMA application_id"), "7");
  EXPECT_EQ(copy.Run("PRAGMA user_version"), "9");
  EXPECT_EQ(copy.Run("PRAGMA auto_vacuum"), "2");
}

TEST_F(SqliteFiles, BackupsAreConsistentWhileAnotherConnectionCommits) {
  AddBulk(store_, 500);
  store_.Run("CREATE TABLE later (x)");
  const Connection reader(path_);
  const std::jthread writer = Repeatedly([&] {
    store_.Run(
        "BEGIN IMMEDIATE; INSERT INTO notes (owner) VALUES ('x');"
        "INSERT INTO later VALUES (1); COMMIT");
  });
  for (const char* name : {"1", "2", "3"}) {
    sql::BackUp(reader.get(), backups_ / name);
    EXPECT_EQ(Connection(backups_ / name)
                  .Run("SELECT (SELECT count(*) FROM notes) - (SELECT count(*) FROM later)"),
              "500");
  }
}

TEST_F(SqliteFiles, ABackupRefusesAPathThatItCannotUse) {
  for (const char* name : {"a", "b-wal", "c-shm", "d-journal", "e.key"})
    backups_.Write(name, "old");
  fs::create_symlink(backups_ / "nowhere", backups_ / "link");
  const Names before = NamesIn(backups_);
  const std::map<std::string, std::string> reasons{{"", "empty"},
                                                   {backups_ / std::string("x\0y", 3), "NUL"},
                                                   {backups_ / "a", "a already exists"},
                                                   {backups_ / "b", "b-wal already exists"},
                                                   {backups_ / "c", "c-shm already exists"},
                                                   {backups_ / "d", "d-journal already exists"},
                                                   {backups_ / "e", "e.key already exists"},
                                                   {backups_ / "link", "link already exists"},
                                                   {backups_ / "", "already exists"},
                                                   {backups_ / "missing/x", "its folder"},
                                                   {backups_ / "a/x", "Not a directory"},
                                                   {path_ + "-journal", "the store itself"}};
  for (const auto& [path, reason] : reasons) {
    const std::string failure = FailureOf([&] { sql::BackUp(store_.get(), path); });
    EXPECT_PRED_FORMAT2(IsSubstring, "INVALID_OPTION: ", failure);
    EXPECT_PRED_FORMAT2(IsSubstring, reason, failure);
  }
  EXPECT_EQ(NamesIn(backups_), before);
  EXPECT_EQ(ReadFile(backups_ / "a"), "old");
}

TEST_F(SqliteFiles, ThePathOfABackupIsOnlyAFileName) {
  const Names names{":memory:", "file:x?mode=memory"};
  const fs::path before = fs::current_path();
  fs::current_path(backups_.path());
  for (const std::string& name : names) EXPECT_NO_THROW(sql::BackUp(store_.get(), name));
  fs::current_path(before);
  EXPECT_EQ(NamesIn(backups_), names);
  for (const std::string& name : names)
    EXPECT_EQ(Connection(backups_ / name).Run("SELECT count(*) FROM notes"), "0");
}

TEST_F(SqliteFiles, AFailedBackupLeavesNothing) {
  AddBulk(store_, 200);
  const auto back_up = [&] { sql::BackUp(store_.get(), backups_ / "copy", folder_ / "key"); };
  EXPECT_PRED_FORMAT2(IsSubstring, "cannot read the key file", FailureOf(back_up));
  EXPECT_EQ(NamesIn(backups_), Names{});

  // A limit on the size of files stands for a full disk.
  folder_.Write("key", "secret");
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{.rlim_cur = 100'000, .rlim_max = before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string failure = FailureOf(back_up);
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  EXPECT_PRED_FORMAT2(IsSubstring, "cannot back up to", failure);
  EXPECT_EQ(NamesIn(backups_), Names{});
  EXPECT_NO_THROW(back_up());
}

TEST_F(SqliteFiles, ShrinkingGivesBackTheDatabaseAndTheLog) {
  AddBulk(store_, 2000);
  NoteWriter writer(store_, 1);
  writer.Write(300, 3);
  store_.Run("DELETE FROM notes WHERE owner = 'bulk'");
  sql::Shrink(Connection(path_).get());
  EXPECT_LT(fs::file_size(path_), 400'000U);
  EXPECT_EQ(fs::file_size(path_ + "-wal"), 0U);
  writer.ExpectIntact(store_);
}

TEST_F(SqliteFiles, ShrinkingNeedsNoLockWhenLittleIsFree) {
  AddBulk(store_, 20);
  store_.Run("DELETE FROM notes; BEGIN IMMEDIATE");
  EXPECT_NO_THROW(sql::Shrink(Connection(path_).get()));
}

TEST_F(SqliteFiles, AStoreOfFormat1Shrinks) {
  const std::string path = CopyOfFormat1();
  const uintmax_t size = fs::file_size(path);
  const Connection old(path);
  old.Run(kNotes);
  const std::string runs = old.Run("SELECT group_concat(place || id) FROM runs");
  for (int round = 0; round < 2; ++round) {
    AddBulk(old, 2000);
    old.Run("DELETE FROM notes");
    sql::Shrink(old.get());
    EXPECT_LT(fs::file_size(path), size + 50'000);
    EXPECT_EQ(Connection(path).Run("PRAGMA auto_vacuum"), "2");
  }
  EXPECT_EQ(old.Run("SELECT group_concat(place || id) FROM runs"), runs);
  EXPECT_EQ(old.Run("PRAGMA integrity_check"), "ok");
}

TEST_F(SqliteFiles, ScrubbingRemovesTheCopiesThatSecureDeleteLeaves) {
  int seeds_with_copies = 0;
  for (unsigned seed = 1; seed <= 4; ++seed) {
    const std::string path = folder_.Write(std::to_string(seed), "");
    const Connection store(path);
    store.Run("PRAGMA cache_size = 10000");
    store.Run(kNotes);
    NoteWriter writer(store, seed);
    WriteAndErase(writer);
    store.Run("PRAGMA wal_checkpoint(TRUNCATE)");
    if (HoldsErased(path)) ++seeds_with_copies;
    writer.ExpectIntact(store);

    sql::Scrub(store.get());
    EXPECT_FALSE(HoldsErased(path)) << seed;
    EXPECT_EQ(fs::file_size(path + "-wal"), 0U);
    // The connection had the old pages in its cache.
    writer.Write(500, 3);
    EXPECT_FALSE(HoldsErased(path)) << seed;
    writer.ExpectIntact(store);
  }
  EXPECT_GT(seeds_with_copies, 0);
}

TEST_F(SqliteFiles, ScrubbingIsSafeWhileOthersWriteReadAndShrink) {
  AddBulk(store_, 5000);
  NoteWriter writer(store_, 1);
  WriteAndErase(writer);
  const Connection reader(path_);
  const Connection pruner(path_);
  {
    const std::jthread writing = Repeatedly([&] { writer.Write(3, 3); });
    const std::jthread reading =
        Repeatedly([&] { reader.Run("SELECT max(body) FROM notes WHERE id < 0"); });
    const std::jthread pruning = Repeatedly([&] {
      pruner.Run("DELETE FROM notes WHERE id IN (SELECT id FROM notes WHERE id > 0 LIMIT 70)");
      sql::Shrink(pruner.get());
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    });
    sql::Scrub(Connection(path_).get(), std::chrono::minutes(1));
  }
  EXPECT_FALSE(HoldsErased(path_));
  writer.ExpectIntact(reader);
}

TEST_F(SqliteFiles, ScrubbingRemovesWhatFormat1DeletedWithoutZeroing) {
  const std::string path = CopyOfFormat1();
  const Connection old(path, false);
  old.Run(kNotes);
  old.Run("PRAGMA secure_delete = OFF");
  NoteWriter writer(old, 1);
  WriteAndErase(writer);
  const Names before = NamesIn(folder_);
  sql::Scrub(Connection(path).get());
  EXPECT_FALSE(HoldsErased(path));
  EXPECT_EQ(NamesIn(folder_), before);
  writer.ExpectIntact(old);
}

TEST_F(SqliteFiles, ScrubbingRemovesWhatAnotherLibraryDeletedWithoutZeroing) {
  NoteWriter writer(store_, 1);
  writer.Write(3000, 4);
  store_.Run("PRAGMA secure_delete = OFF");
  writer.Erase("<owner 3>");
  sql::Scrub(store_.get());
  EXPECT_FALSE(HoldsErased(path_));
  writer.ExpectIntact(store_);
}

TEST_F(SqliteFiles, ScrubbingNamesAReaderThatIsInTheWayAndCanBeRepeated) {
  NoteWriter writer(store_, 1);
  writer.Write(200, 4);
  const Connection reader(path_);
  const std::string before = reader.Run("BEGIN; SELECT group_concat(body) FROM notes");
  writer.Erase("<owner 3>");
  EXPECT_PRED_FORMAT2(IsSubstring, "a backup or a long read",
                      FailureOf([&] { sql::Scrub(store_.get(), std::chrono::milliseconds(20)); }));
  EXPECT_TRUE(reader.Run("SELECT group_concat(body) FROM notes; COMMIT") == before);
  sql::Scrub(store_.get());
  EXPECT_FALSE(HoldsErased(path_));
}

TEST_F(SqliteFiles, ScrubbingLeavesAMalformedPageAsItIs) {
  store_.Run("INSERT INTO notes (body) VALUES ('precious'); PRAGMA wal_checkpoint(TRUNCATE)");
  std::string bytes = ReadFile(path_);
  // The header now says that the cells start at the last byte of the page.
  bytes.replace(bytes.find("precious") / 4096 * 4096 + 5, 2, "\x0f\xff");
  const std::string path = folder_.Write("damaged.db", bytes);
  EXPECT_PRED_FORMAT2(IsSubstring, "malformed",
                      FailureOf([&] { sql::Scrub(Connection(path).get()); }));
  EXPECT_TRUE(ReadFile(path) == bytes);
}

TEST_F(SqliteFiles, AReplacedFileIsNotTouched) {
  fs::rename(CopyOfFormat1(), path_);
  const std::string before = ReadFile(path_);
  EXPECT_PRED_FORMAT2(IsSubstring, "replaced", FailureOf([&] { sql::Scrub(store_.get()); }));
  EXPECT_PRED_FORMAT2(IsSubstring, "replaced",
                      FailureOf([&] { sql::BackUp(store_.get(), backups_ / "copy"); }));
  EXPECT_TRUE(ReadFile(path_) == before);
}

TEST_F(SqliteFiles, ADatabaseInMemoryShrinksAndIsBackedUp) {
  const Connection memory(":memory:");
  memory.Run(kNotes);
  AddBulk(memory, 500);
  memory.Run("DELETE FROM notes WHERE id > 1");
  sql::Shrink(memory.get());
  EXPECT_EQ(memory.Run("PRAGMA freelist_count"), "0");
  sql::Scrub(memory.get());
  sql::BackUp(memory.get(), backups_ / "copy");
  EXPECT_EQ(Connection(backups_ / "copy").Run("SELECT count(*) FROM notes"), "1");
}

}  // namespace
}  // namespace runsdk::test::sqlite_files
