#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/records.h"
#include "runsdk/options.h"

namespace runsdk::internal {

struct RunRow {
  std::string id{};
  std::string application{};
  std::string scope{};
  // Empty if there is none.
  std::string idempotency_key{};
  // kRunning also stands for a run whose attempt was lost.
  Status status = Status::kRunning;
  std::optional<Millis> wake_at{};
  // The size of its journal, in sealed pieces and in bytes of text.
  int64_t pieces = 0;
  int64_t journal_bytes = 0;
  // Grows with each lease, so that a former holder can be told from the present one.
  int64_t fence = 0;
  // 0 if nobody holds it.
  Millis lease_until = 0;
  bool cancel_requested = false;
  Millis updated_at = 0;
};

struct RequestRow {
  std::string id{};
  std::string run_id{};
  std::string scope{};
  bool open = true;
  std::optional<Millis> expires_at{};
  std::string sealed_request{};
  // Empty until it is decided.
  std::string sealed_decision{};
};

// Rows in transactions, and nothing more: leases, decisions and sealing are built on top, once for
// every kind of store. Calls block, come from one thread, and throw STORE_FAILED.
class Store {
 public:
  enum class Mode : uint8_t {
    kRead,
    // It may be lost if the machine loses power, though not if the process dies.
    kWrite,
    kDurableWrite,
  };

  virtual ~Store() = default;

  // Every other call is made inside `work`. If that throws, nothing was changed. Transactions that
  // write behave as if they ran one after another.
  virtual void Transact(Mode mode, const std::function<void()>& work) = 0;

  virtual bool HasRuns() = 0;
  virtual std::optional<RunRow> FindRun(const std::string& id) = 0;
  // The id of the run with the application, scope and idempotency key of `like`.
  virtual std::optional<std::string> FindTwin(const RunRow& like) = 0;
  virtual void PutRun(const RunRow& run) = 0;

  virtual void AppendPiece(const std::string& run_id, int64_t number,
                           const std::string& sealed) = 0;
  virtual std::vector<std::string> ReadPieces(const std::string& run_id) = 0;

  virtual std::optional<RequestRow> FindRequest(const std::string& id) = 0;
  // A request keeps the place in the order that it got when it was first put.
  virtual void PutRequest(const RequestRow& request) = 0;
  // Open and decided, in order.
  virtual std::vector<RequestRow> DecidedRequests(const std::string& run_id) = 0;
  // Open, undecided and not expired, in order.
  virtual std::vector<RequestRow> PendingRequests(const PendingQuery& query, Millis now) = 0;
};

// Makes the file if it is missing. Throws INVALID_STORE or UNSUPPORTED_FORMAT, and then has not
// changed it. `path` is absolute.
std::unique_ptr<Store> OpenSqliteStore(const std::string& path);

}  // namespace runsdk::internal
