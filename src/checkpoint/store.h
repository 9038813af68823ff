#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/records.h"
#include "runsdk/audit.h"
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
  // The list of its decisions, or empty. How many there are, and how many its run has acted on.
  std::string sealed_decisions{};
  int64_t decisions = 0;
  int64_t heard = 0;
  // It takes no more.
  bool settled = false;
};

struct ReceiptRow {
  int64_t number = 0;
  std::string run_id{};
  // The JSON that is signed.
  std::string text{};
  std::string signature{};
  std::string sealed_details{};
};

struct GrantRow {
  std::string id{};
  std::string holder{};
  int64_t used = 0;
  // Neither revoked nor used up.
  bool live = true;
  std::optional<Millis> expires_at{};
  std::string sealed{};
};

struct RevocationRow {
  std::string id{};
  // Narrows the search for those that fit a call.
  std::string target{};
  std::string sealed{};
};

// All that an account was charged until a time, in 16 bytes.
struct TotalRow {
  Millis time = 0;
  std::string total{};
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

  // Whether it holds anything that was sealed with a key.
  virtual bool IsInUse() = 0;
  virtual std::optional<std::string> FindSetting(const std::string& name) = 0;
  virtual void PutSetting(const std::string& name, const std::string& bytes) = 0;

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
  // Open, with decisions that the run has not acted on, in order.
  virtual std::vector<RequestRow> DecidedRequests(const std::string& run_id) = 0;
  // Open, not settled and not expired, in order.
  virtual std::vector<RequestRow> PendingRequests(const PendingQuery& query, Millis now) = 0;

  virtual std::optional<ReceiptRow> LastReceipt() = 0;
  virtual void AppendReceipt(const ReceiptRow& receipt) = 0;
  virtual std::vector<ReceiptRow> ReadReceipts(const ReceiptQuery& query) = 0;

  virtual std::optional<GrantRow> FindGrant(const std::string& id) = 0;
  virtual void PutGrant(const GrantRow& grant) = 0;
  // Live and not expired, in order: those of one holder, or all.
  virtual std::vector<GrantRow> LiveGrants(const std::optional<std::string>& holder,
                                           Millis now) = 0;

  virtual std::optional<RevocationRow> FindRevocation(const std::string& id) = 0;
  virtual void PutRevocation(const RevocationRow& revocation) = 0;
  virtual void DeleteRevocation(const std::string& id) = 0;
  // In order: those of one target, or all.
  virtual std::vector<RevocationRow> Revocations(const std::optional<std::string>& target) = 0;

  // The last that is not later than `until`.
  virtual std::optional<TotalRow> FindTotal(const std::string& account, Millis until) = 0;
  virtual void PutTotal(const std::string& account, const TotalRow& total) = 0;
};

// Makes the file if it is missing. Throws INVALID_STORE or UNSUPPORTED_FORMAT, and then has not
// changed it. `path` is absolute.
std::unique_ptr<Store> OpenSqliteStore(const std::string& path);

}  // namespace runsdk::internal
