#include "capabilities/database/execution.h"

#include <algorithm>
#include <utility>

#include "base/text/encoding.h"

namespace runsdk::internal::db {
namespace {

constexpr size_t kMaxTableUses = 100'000;

class Execution {
 public:
  Execution(const Work& work, const DatabaseOptions& options, const Head& head, StoredPages& pages,
            SqliteProcess& process)
      : work_(work), options_(options), head_(head), pages_(pages), process_(process) {}

  // Serves the process until it sends its last message, and returns that message.
  SqliteProcess::Received Converse() {
    SendStatements();
    const size_t max_bytes = static_cast<size_t>(work_.max_result_bytes) + (2 * kPageBytes);
    for (;;) {
      const SqliteProcess::Received message = process_.Receive(max_bytes, deadline_);
      if (message.kind == Message::kResults || message.kind == Message::kFailure) return message;
      MessageReader in(message.body);
      if (message.kind == Message::kTables && !std::exchange(has_tables_, true)) {
        TakeTables(in);
        continue;
      }
      const auto page = in.Take<uint32_t>();
      if (message.kind == Message::kReadPage && in.rest().empty()) {
        SendPage(page);
      } else if (message.kind == Message::kWritePage && in.rest().size() == kPageBytes &&
                 work_.may_write) {
        TakePage(page, in.rest());
      } else {
        throw BadMessage();
      }
    }
  }

  bool is_outdated() const { return is_outdated_; }
  const PageChanges& changes() const { return changes_; }
  const Tables& tables() const { return tables_; }

 private:
  void SendStatements() {
    MessageWriter out(Message::kRun);
    out.Put(RunHeader{.page_count = head_.page_count,
                      .statements = static_cast<uint32_t>(work_.statements.size()),
                      .max_result_bytes = static_cast<uint32_t>(work_.max_result_bytes),
                      .reopens = head_.token.empty() || process_.token() != head_.token,
                      .may_write = work_.may_write,
                      .first_row_only = work_.shape == Shape::kFirstRow,
                      .lists_tables = options_.detect_conflicts});
    for (const Statement& statement : work_.statements) PutStatement(out, statement);
    if (std::cmp_greater(out.size(), options_.memory_bytes))
      throw OverMemory("the SQL and its parameters have");
    process_.set_token("");
    process_.Send(out.Finish(), deadline_);
  }

  void SendPage(uint32_t page) {
    Block block;
    try {
      const auto changed = changes_.find(page);
      if (changed != changes_.end()) {
        block = changed->second;
      } else if (!is_outdated_) {
        block = pages_.Read(head_, page, process_.cache());
      }
    } catch (const HeadOutdated&) {
      is_outdated_ = true;
    }
    MessageWriter out(is_outdated_ ? Message::kNoPage : Message::kPage);
    if (!is_outdated_) out.PutRaw(block ? *block : std::string(kPageBytes, '\0'));
    process_.Send(out.Finish(), deadline_);
  }

  void TakePage(uint32_t page, std::string_view bytes) {
    // A database that is over its quota, because the quota was lowered, can still be changed.
    if (page >= head_.page_count && page >= options_.max_bytes / int64_t{kPageBytes}) {
      throw ScriptError(code::kQuotaExceeded, "the database has room for " +
                                                  std::to_string(options_.max_bytes) +
                                                  " bytes in all; delete something first");
    }
    Block& block = changes_[page];
    if (block) changed_bytes_ -= std::ssize(*block);
    block = nullptr;
    if (bytes.find_first_not_of('\0') == std::string_view::npos) return;
    changed_bytes_ += std::ssize(bytes);
    if (changed_bytes_ > options_.memory_bytes) throw OverMemory("the call would write");
    block = std::make_shared<const std::string>(bytes);
  }

  // A name may be any bytes, and is only compared.
  void TakeTables(MessageReader& in) {
    for (size_t count = 0; !in.rest().empty(); ++count) {
      if (count == kMaxTableUses) throw BadMessage();
      const auto use = in.Take<TableUse>();
      const std::string name = ToHex(in.TakeText());
      (use == TableUse::kRead ? tables_.read : tables_.written).insert(name);
      if (use == TableUse::kOverwrite) tables_.overwritten.insert(name);
    }
  }

  ScriptError OverMemory(const std::string& subject) const {
    return {code::kSqlLimit, subject + " more than " + std::to_string(options_.memory_bytes) +
                                 " bytes; split the work into several calls"};
  }

  const Work& work_;
  const DatabaseOptions& options_;
  const Head& head_;
  StoredPages& pages_;
  SqliteProcess& process_;
  Deadline deadline_ =
      std::chrono::steady_clock::now() + std::chrono::milliseconds(options_.timeout_ms);
  PageChanges changes_;
  int64_t changed_bytes_ = 0;
  Tables tables_;
  bool has_tables_ = false;
  bool is_outdated_ = false;
};

}  // namespace

Executed Execute(const Work& work, const DatabaseOptions& options, const Head& head,
                 StoredPages& pages, ProcessPool::Lease& lease, const std::stop_token& stop) try {
  SqliteProcess& process = lease.Start();
  const std::stop_callback interrupt(stop, [&] { process.Interrupt(); });
  Execution execution(work, options, head, pages, process);
  const SqliteProcess::Received last = execution.Converse();
  // It is between transactions, and reopens the database unless it is given a token below.
  lease.set_reusable(true);
  if (execution.is_outdated()) throw HeadOutdated();
  if (last.kind == Message::kFailure) ThrowFailure(last.body, work.shape, options.memory_bytes);
  Head next = head;
  Executed executed{
      .result = ReadResults(last.body, work.shape, work.statements.size(), work.max_result_bytes),
      .items = pages.Prepare(next, execution.changes(), process.cache()),
      .tables = execution.tables()};
  process.set_token(next.token);
  executed.head = std::move(next);
  return executed;
} catch (const DeadlinePassed&) {
  throw ScriptError(code::kSqlLimit, "the SQL ran for more than " +
                                         std::to_string(options.timeout_ms) +
                                         " ms; add an index, or work on fewer rows at once");
} catch (const ProcessEnded&) {
  if (stop.stop_requested()) throw Error(code::kCancelled, "the call was cancelled");
  throw ScriptError(code::kSqlError, "the process that ran the SQL died, and nothing was changed");
} catch (const BadMessage&) {
  lease.set_reusable(false);
  throw ScriptError(code::kSqlError,
                    "the process that ran the SQL broke its protocol, and nothing was changed");
}

}  // namespace runsdk::internal::db
