#include "store/sql/sqlite_files.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <thread>
#include <vector>

#include "base/os/descriptor.h"
#include "runsdk/errors.h"
#include "store/sql/database.h"
#include "store/sql/sqlite_unused_bytes.h"
#include "store/sql/sqlite_vfs.h"

namespace runsdk::internal::sql {
namespace {

constexpr int64_t kIncrementalVacuum = 2;
// New rows soon use up this many free pages.
constexpr int64_t kFewFreePages = 64;
constexpr int64_t kPagesPerShrinkStep = 256;
constexpr int64_t kPagesPerScrubStep = 2048;
constexpr std::chrono::seconds kShrinkPatience{10};
// A checkpoint that empties the log keeps writers out while it waits for readers.
constexpr std::chrono::milliseconds kCheckpointWait{200};

// Runs one statement to its end. Returns the first column of the last row, or 0.
int64_t RunOn(sqlite3* connection, const std::string& sql, const char* parameter = nullptr) {
  sqlite3_stmt* statement = nullptr;
  int status = sqlite3_prepare_v2(connection, sql.c_str(), -1, &statement, nullptr);
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> owner(statement,
                                                                         sqlite3_finalize);
  if (status == SQLITE_OK && parameter != nullptr)
    status = sqlite3_bind_text(statement, 1, parameter, -1, SQLITE_STATIC);
  int64_t number = 0;
  if (status == SQLITE_OK) {
    while ((status = sqlite3_step(statement)) == SQLITE_ROW)
      number = sqlite3_column_int64(statement, 0);
  }
  if (status != SQLITE_DONE) throw Failed(sqlite3_errmsg(connection));
  return number;
}

// Empty for a database in memory.
std::string DatabasePath(sqlite3* connection) { return sqlite3_db_filename(connection, "main"); }

// `which` is SQLITE_FCNTL_FILE_POINTER for the database, or SQLITE_FCNTL_JOURNAL_POINTER for its
// log.
sqlite3_file& OpenFileOf(sqlite3* connection, int which) {
  sqlite3_file* file = nullptr;
  sqlite3_file_control(connection, "main", which, static_cast<void*>(&file));
  if (file == nullptr || file->pMethods == nullptr) throw Failed("a file of the store is not open");
  return *file;
}

int64_t SizeOfOpenFile(sqlite3_file& file) {
  sqlite3_int64 size = 0;
  const int status = file.pMethods->xFileSize(&file, &size);
  if (status != SQLITE_OK) throw Failed(sqlite3_errstr(status));
  return size;
}

void RequireFilesInPlace(sqlite3* connection) {
  if (const std::optional<LostFile> lost = FindLostFile(connection))
    throw Failed(lost->path + " was removed, moved or replaced while it was in use");
}

// A second connection to a database file, for Shrink and Scrub. They must set their own limits on
// waiting, and SQLite offers no way to put the caller's busy handler back afterwards.
class UpkeepConnection {
 public:
  UpkeepConnection(sqlite3* original, std::chrono::milliseconds patience)
      : path_(DatabasePath(original)), patience_(patience), wait_limit_(patience) {
    sqlite3* opened = nullptr;
    const int status = sqlite3_open_v2(
        path_.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, LockKeepingVfs());
    connection_.reset(opened);
    RequireFilesInPlace(original);
    if (status != SQLITE_OK) throw Failed("cannot open " + path_ + ": " + sqlite3_errmsg(opened));
    sqlite3_busy_handler(opened, KeepWaiting, this);
    SetUpFile(opened);
    // Reading the database opens its log.
    Run("PRAGMA user_version");
    has_log_ = Run("SELECT journal_mode = 'wal' FROM pragma_journal_mode") != 0;
  }
  UpkeepConnection(const UpkeepConnection&) = delete;
  UpkeepConnection& operator=(const UpkeepConnection&) = delete;

  bool CanWorkInSteps() { return has_log_ && Run("PRAGMA auto_vacuum") == kIncrementalVacuum; }

  // Writes the database afresh from its rows, with auto_vacuum. The temporary copy may be too large
  // for memory, and must not go to a shared folder.
  void Rebuild() {
    const TemporaryFilesBeside temporary_files(path_);
    Run("PRAGMA temp_store = FILE");
    Run("PRAGMA auto_vacuum = INCREMENTAL");
    Run("VACUUM");
    Run("PRAGMA temp_store = MEMORY");
  }

  void ReleaseFreePages() {
    for (bool more = true; more;) {
      Run("BEGIN IMMEDIATE");
      const Clock::time_point start = Clock::now();
      more = Run("PRAGMA freelist_count") > kPagesPerShrinkStep;
      Run("PRAGMA incremental_vacuum(" + std::to_string(kPagesPerShrinkStep) + ")");
      Run("COMMIT");
      if (more) LetOthersWrite(start);
    }
  }

  // secure_delete zeroes a row where the row lies when it is deleted. But when SQLite balances a
  // b-tree, it leaves copies of the rows that it moves in the unused part of their old pages. No
  // statement reaches those bytes, short of a VACUUM, which would block writers for its whole time.
  void ZeroStaleCopies() {
    const int64_t before = Run("PRAGMA data_version");
    ZeroEachPage();
    // A write between two steps can give a page the number of one that was already done.
    if (Run("PRAGMA data_version") != before) ZeroEachPage();
  }

  void ZeroEachPage() {
    sqlite3_file& file = OpenFileOf(connection_.get(), SQLITE_FCNTL_FILE_POINTER);
    // From the end, because a Shrink elsewhere moves whole pages towards the start.
    for (int64_t last = Run("PRAGMA page_count"); last > 0; last -= kPagesPerScrubStep) {
      BeginWithEmptyLog();
      const Clock::time_point start = Clock::now();
      RequireFilesInPlace(connection_.get());
      ZeroUnusedBytes(file, std::max<int64_t>(last - kPagesPerScrubStep + 1, 1),
                      std::min(last, Run("PRAGMA page_count")));
      // A commit makes other connections drop their cached pages. Otherwise they could write the
      // stale copies back.
      Run("PRAGMA user_version = " + std::to_string(Run("PRAGMA user_version")));
      Run("COMMIT");
      LetOthersWrite(start);
    }
  }

  // Moves what the log holds into the database, and cuts both files to size. Returns false if
  // another connection is in the way.
  bool TryToEmptyLog() {
    // The passive checkpoint does most of the copying, and needs no write lock.
    Checkpoint(SQLITE_CHECKPOINT_PASSIVE);
    return Checkpoint(SQLITE_CHECKPOINT_TRUNCATE);
  }

  void EmptyLogDurably() {
    if (!has_log_) return;
    Insist([&] { return TryToEmptyLog(); });
    for (const int which : {SQLITE_FCNTL_FILE_POINTER, SQLITE_FCNTL_JOURNAL_POINTER}) {
      sqlite3_file& file = OpenFileOf(connection_.get(), which);
      const int status = file.pMethods->xSync(&file, SQLITE_SYNC_NORMAL);
      if (status != SQLITE_OK) throw Failed(sqlite3_errstr(status));
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  static int KeepWaiting(void* upkeep, int tries) {
    auto& self = *static_cast<UpkeepConnection*>(upkeep);
    if (tries == 0) self.waiting_since_ = Clock::now();
    std::this_thread::sleep_for(std::chrono::microseconds(100));
    return Clock::now() - self.waiting_since_ < self.wait_limit_ ? 1 : 0;
  }

  // Writers poll for the lock, so they get it only if it stays free for a while. This function
  // leaves it free for as long as the step that began at `start` took.
  static void LetOthersWrite(Clock::time_point start) {
    std::this_thread::sleep_for(std::clamp<Clock::duration>(
        Clock::now() - start, std::chrono::milliseconds(2), kCheckpointWait));
  }

  int64_t Run(const std::string& sql) { return RunOn(connection_.get(), sql); }

  bool Checkpoint(int mode) {
    wait_limit_ = std::min(patience_, kCheckpointWait);
    const int status = sqlite3_wal_checkpoint_v2(connection_.get(), "main", mode, nullptr, nullptr);
    wait_limit_ = patience_;
    if (status != SQLITE_OK && status != SQLITE_BUSY)
      throw Failed(sqlite3_errmsg(connection_.get()));
    return status == SQLITE_OK;
  }

  // Repeats `attempt`, which needs an empty log, until it returns true.
  template <class Attempt>
  void Insist(const Attempt& attempt) {
    std::optional<Clock::time_point> deadline;
    for (Clock::time_point start = Clock::now(); !attempt(); start = Clock::now()) {
      // The first attempt may have had much to copy.
      if (!deadline) deadline = Clock::now() + patience_;
      if (Clock::now() >= *deadline) {
        throw Failed("deleted data may remain in the files of " + path_ +
                     ", because another connection, such as a backup or a long read, is still "
                     "using the write-ahead log; try again when it has finished");
      }
      LetOthersWrite(start);
    }
  }

  void BeginWithEmptyLog() {
    Insist([&] {
      if (!TryToEmptyLog()) return false;
      Run("BEGIN IMMEDIATE");
      if (SizeOfOpenFile(OpenFileOf(connection_.get(), SQLITE_FCNTL_JOURNAL_POINTER)) == 0)
        return true;
      // Another writer came first.
      Run("ROLLBACK");
      return false;
    });
  }

  std::string path_;
  std::chrono::milliseconds patience_;
  std::chrono::milliseconds wait_limit_;
  Clock::time_point waiting_since_;
  bool has_log_ = false;
  // Closing it rolls back a step that failed.
  std::unique_ptr<sqlite3, decltype(&sqlite3_close_v2)> connection_{nullptr, sqlite3_close_v2};
};

Error BackupRefusal(const std::string& path, const std::string& reason) {
  return {code::kInvalidOption, "cannot back up to " + path + ": " + reason};
}

// Returns the absolute path, which SQLite cannot take for ":memory:" or a URI.
std::string CheckBackupPath(sqlite3* connection, const std::string& path) {
  if (path.empty()) throw Error(code::kInvalidOption, "the path of a backup must not be empty");
  if (path.find('\0') != std::string::npos)
    throw Error(code::kInvalidOption, "the path of a backup must not contain a NUL character");
  const std::filesystem::path given(path);
  std::error_code error;
  const std::filesystem::path folder =
      std::filesystem::canonical(given.has_parent_path() ? given.parent_path() : ".", error);
  if (error) throw BackupRefusal(path, "its folder cannot be used: " + error.message());
  std::string target = folder / given.filename();
  // SQLite would apply a stale log or journal to the copy.
  for (const char* ending : {"", "-wal", "-shm", "-journal", ".key"}) {
    struct stat status{};
    if (lstat((target + ending).c_str(), &status) == 0)
      throw BackupRefusal(path, path + ending + " already exists");
    if (errno != ENOENT) throw BackupRefusal(path, ErrnoText());
    if (target == DatabasePath(connection) + ending)
      throw BackupRefusal(path, "the store itself uses that name");
  }
  return target;
}

// The files of a backup. They are written in a private folder beside `target`, and then given their
// names. Until Keep is called, the destructor removes them all.
class BackupFiles {
 public:
  explicit BackupFiles(const std::string& target)
      : target_(target),
        folder_(std::filesystem::path(target).parent_path()),
        drafts_(folder_ + "/.runsdk-backup-XXXXXX") {
    if (mkdtemp(drafts_.data()) != nullptr) return;
    Require(errno != ENOSPC && errno != EDQUOT && errno != EIO);
    throw BackupRefusal(target, "its folder cannot be written: " + ErrnoText());
  }
  ~BackupFiles() {
    // The database goes before its key.
    for (; !published_.empty(); published_.pop_back()) unlink(published_.back().c_str());
    std::error_code ignored;
    std::filesystem::remove_all(drafts_, ignored);
  }
  BackupFiles(const BackupFiles&) = delete;
  BackupFiles& operator=(const BackupFiles&) = delete;

  // Makes the draft of the file `target` + `ending`, and returns the draft's path.
  std::string Draft(const char* ending, std::string_view bytes) const {
    std::string path = DraftPath(ending);
    const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    Require(file && WriteAll(file.get(), bytes));
    return path;
  }

  // Gives a draft its name, durably, and returns its size.
  int64_t Publish(const char* ending) {
    const std::string draft = DraftPath(ending);
    const std::string path = target_ + ending;
    struct stat status{};
    Require(stat(draft.c_str(), &status) == 0);
    Sync(draft);
    // Unlike rename, link never replaces a file. But some file systems have no links.
    if (link(draft.c_str(), path.c_str()) != 0) {
      if (errno == EEXIST) throw BackupRefusal(target_, path + " already exists");
      Require((errno == EPERM || errno == ENOTSUP) && rename(draft.c_str(), path.c_str()) == 0);
    }
    published_.push_back(path);
    Sync(folder_);
    return status.st_size;
  }

  void Keep() { published_.clear(); }

 private:
  std::string DraftPath(const char* ending) const { return drafts_ + "/draft" + ending; }

  void Require(bool succeeded) const {
    if (succeeded) return;
    const std::string cause = ErrnoText();
    throw Failed("cannot back up to " + target_ + ": " + cause);
  }

  void Sync(const std::string& path) const {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    Require(file && fsync(file.get()) == 0);
  }

  std::string target_;
  std::string folder_;
  std::string drafts_;
  std::vector<std::string> published_;
};

std::string ReadKeyToBackUp(const std::string& key_file) {
  static constexpr size_t kMaxBytes = 1 << 20;
  const Descriptor file(open(key_file.c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes;
  if (!file || !ReadAll(file.get(), kMaxBytes, bytes)) {
    const std::string cause = ErrnoText();
    throw Failed("cannot read the key file " + key_file + ": " + cause);
  }
  if (bytes.size() > kMaxBytes) throw Failed(key_file + " is too large to be a key file");
  return bytes;
}

}  // namespace

void SetUpFile(sqlite3* connection) {
  RunOn(connection, "PRAGMA secure_delete = ON");
  // Temporary files would put rows in a shared folder, where Scrub cannot reach them.
  RunOn(connection, "PRAGMA temp_store = MEMORY");
  // The log grows to about half of this size between two automatic checkpoints.
  RunOn(connection, "PRAGMA journal_size_limit = 8388608");
  // This setting is written to the file, and takes effect only before the first table is made.
  const bool is_new = DatabasePath(connection).empty() ||
                      SizeOfOpenFile(OpenFileOf(connection, SQLITE_FCNTL_FILE_POINTER)) == 0;
  if (is_new && sqlite3_db_readonly(connection, "main") == 0)
    RunOn(connection, "PRAGMA auto_vacuum = INCREMENTAL");
}

int64_t BackUp(sqlite3* connection, const std::string& path,
               const std::optional<std::string>& key_file) {
  BackupFiles files(CheckBackupPath(connection, path));
  RequireFilesInPlace(connection);
  if (key_file) files.Draft(".key", ReadKeyToBackUp(*key_file));
  const std::string draft = files.Draft("", "");
  try {
    // This statement copies rows and not pages, so it leaves deleted data behind.
    RunOn(connection, "VACUUM INTO ?", draft.c_str());
  } catch (const Failed& failure) {
    throw Failed("cannot back up to " + path + ": " + failure.what());
  }
  if (key_file) files.Publish(".key");
  const int64_t size = files.Publish("");
  files.Keep();
  return size;
}

void Shrink(sqlite3* connection) {
  const int64_t free_pages = RunOn(connection, "PRAGMA freelist_count");
  if (free_pages < kFewFreePages) return;
  if (DatabasePath(connection).empty()) {
    RunOn(connection, "PRAGMA incremental_vacuum");
    return;
  }
  // A rebuild holds up writers, so it must give back a good part of the file.
  if (RunOn(connection, "PRAGMA auto_vacuum") != kIncrementalVacuum &&
      free_pages < RunOn(connection, "PRAGMA page_count") / 4)
    return;
  UpkeepConnection upkeep(connection, kShrinkPatience);
  if (upkeep.CanWorkInSteps()) {
    upkeep.ReleaseFreePages();
  } else {
    upkeep.Rebuild();
  }
  upkeep.TryToEmptyLog();
}

void Scrub(sqlite3* connection, std::chrono::milliseconds patience) {
  if (DatabasePath(connection).empty()) return Shrink(connection);
  UpkeepConnection upkeep(connection, patience);
  if (upkeep.CanWorkInSteps()) {
    upkeep.ReleaseFreePages();
    upkeep.ZeroStaleCopies();
  } else {
    upkeep.Rebuild();
  }
  upkeep.EmptyLogDurably();
}

}  // namespace runsdk::internal::sql
