#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <string>
#include <string_view>

#include "base/os/child_process.h"
#include "base/os/descriptor.h"
#include "capabilities/database/page_cache.h"
#include "capabilities/database/protocol.h"

namespace runsdk::internal::db {

using Deadline = std::chrono::steady_clock::time_point;

struct DeadlinePassed : std::exception {};
struct ProcessEnded : std::exception {};

// A running runsdk-database, which serves one database all its life. One thread uses it at a time.
class SqliteProcess {
 public:
  struct Received {
    Message kind;
    // Valid until the next Receive.
    std::string_view body;
  };

  // Starts the program, and waits until it is locked in. Throws SANDBOX_UNAVAILABLE.
  explicit SqliteProcess(int64_t memory_bytes);
  // Kills the program.
  ~SqliteProcess();
  SqliteProcess(const SqliteProcess&) = delete;
  SqliteProcess& operator=(const SqliteProcess&) = delete;

  // These two throw DeadlinePassed or ProcessEnded. Receive throws BadMessage for a larger body
  // than `max_bytes`.
  void Send(std::string_view bytes, Deadline deadline);
  Received Receive(size_t max_bytes, Deadline deadline);

  // Whether the program is alive and has nothing to say, as it must be between transactions.
  bool IsQuiet() const;
  // Frees what the last message took.
  void DropReceived();
  // Makes Send and Receive throw ProcessEnded. Any thread may call it.
  void Interrupt() const;

  PageCache& cache() { return cache_; }
  // The token of the head that SQLite's own caches agree with, or empty if there is none.
  const std::string& token() const { return token_; }
  void set_token(std::string token) { token_ = std::move(token); }

 private:
  void Await(short events, Deadline deadline) const;
  void Fill(size_t bytes, Deadline deadline);

  Descriptor socket_;
  ChildProcess child_;
  // Its bytes from `start_` to `end_` have arrived, and have not been taken.
  std::string buffer_;
  size_t start_ = 0;
  size_t end_ = 0;
  PageCache cache_;
  std::string token_;
};

}  // namespace runsdk::internal::db
