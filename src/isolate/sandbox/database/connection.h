#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "capabilities/database/protocol.h"
#include "isolate/sandbox/database/parameters.h"
#include "isolate/sandbox/database/used_tables.h"

namespace runsdk::internal::db {

// SQLite's connection to the HostFile. It keeps no journal, since the host drops the pages of a
// transaction that fails. So after any exception, the connection must be destroyed.
class Connection {
 public:
  // Throws SqlFailure.
  Connection();
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  // Runs the statements in `in` as one transaction, and returns the message kResults. Throws
  // SqlFailure.
  MessageWriter Run(const RunHeader& header, MessageReader& in);

  // The index of the statement that is running or has failed, or -1.
  int32_t index() const { return call_.index; }
  // Whether the last call may have left something in the temporary schema. If so, the connection
  // must not serve another.
  bool has_written_temp() const { return call_.has_written_temp; }

 private:
  // What is known only during one call.
  struct CallState {
    RunHeader header{};
    MessageWriter out{Message::kResults};
    int32_t index = -1;
    // Whether the script's own BEGIN still lacks its COMMIT.
    bool has_begun = false;
    // What SQL's changes() and last_insert_rowid() give.
    std::optional<int64_t> changes{};
    std::optional<int64_t> rowid{};
    UsedTables tables{};
    bool says_replace = false;
    bool has_written_temp = false;
    bool has_foreign_keys = true;
    bool has_turned_keys_off = false;
    bool has_written_without_keys = false;
  };

  void Check(int code) const;
  // Runs SQL of this program's own, which the authorizer does not judge.
  void RunTrusted(const char* sql);
  // Returns the first cell that such SQL gives, if it gives any.
  std::optional<std::string> AskTrusted(const char* sql);
  int Judge(int action, const char* first, const char* second, const char* schema);
  void SetForeignKeys(bool are_on);
  // Checks what was written while foreign keys were off, and turns them on.
  void RestoreForeignKeys();
  void SendTables();
  void ReplaceFunctionsOfConnection();
  std::optional<int64_t> NewRowid() const;

  void RunText(std::string_view sql, const Parameters& parameters);
  // Returns whether `verb` starts a statement that begins or ends a transaction.
  bool FollowTransaction(std::string_view verb);
  void Step(sqlite3_stmt* statement);
  void PutCell(sqlite3_stmt* statement, int column);

  CallState call_;
  bool is_trusted_ = false;
  // Whether a statement of the script is being prepared, and how it would set foreign keys.
  bool is_preparing_ = false;
  std::optional<bool> asked_foreign_keys_;
  // Why the authorizer last denied something.
  const char* denial_ = nullptr;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database_{nullptr, sqlite3_close};
};

}  // namespace runsdk::internal::db
