#pragma once

// The rows of a store's tables. Each field is the column of the same name. A field whose name
// starts with "sealed" holds encrypted bytes.

#include <cstdint>
#include <optional>
#include <string>

#include "base/model/records.h"
#include "runsdk/runs.h"

namespace runsdk::internal {

struct RunRow {
  static constexpr char kTable[] = "runs";
  // How many leading columns never change once the row is inserted.
  static constexpr size_t kFixed = 5;

  std::string id{};
  std::string application{};
  std::string scope{};
  // Empty if there is none.
  std::string idempotency_key{};
  Millis started_at = 0;
  RunState state = RunState::kRunning;
  // When a worker should next resume the run, unless something such as a decision comes first.
  std::optional<Millis> due_at{};
  std::optional<Millis> ended_at{};
  // The size of the run's journal: in sealed pieces, in bytes of text, and in turns.
  int64_t pieces = 0;
  int64_t journal_bytes = 0;
  int64_t turns = 0;
  // The fencing token. It grows with each lease, so that a former holder's appends can be refused.
  int64_t fence = 0;
  // 0 if the last holder released the lease.
  Millis lease_until = 0;
  bool cancel_requested = false;
  // There may be decisions that the run has not acted on.
  bool has_news = false;
  // How many times workers have tried the run since it last made progress, and why it was set
  // aside, if it was.
  int64_t strikes = 0;
  std::string sealed_trouble{};
};
RUNSDK_STRUCT(RunRow, id, application, scope, idempotency_key, started_at, state, due_at, ended_at,
              pieces, journal_bytes, turns, fence, lease_until, cancel_requested, has_news, strikes,
              sealed_trouble)

struct RequestRow {
  static constexpr char kTable[] = "requests";
  static constexpr size_t kFixed = 7;

  std::string id{};
  std::string run_id{};
  std::string application{};
  std::string scope{};
  // A hash of the application, scope, principal and function, to find the requests that a grant
  // could cover.
  std::string caller{};
  std::optional<Millis> expires_at{};
  std::string sealed_request{};
  bool open = true;
  // The request accepts no more decisions.
  bool settled = false;
  // How many decisions there are, how many of them the run has acted on, and the sealed list (empty
  // if there are none).
  int64_t decisions = 0;
  int64_t heard = 0;
  std::string sealed_decisions{};
};
RUNSDK_STRUCT(RequestRow, id, run_id, application, scope, caller, expires_at, sealed_request, open,
              settled, decisions, heard, sealed_decisions)

// A request or an outcome that has yet to be passed to a worker's handler.
struct NoticeRow {
  static constexpr char kTable[] = "notices";
  static constexpr size_t kFixed = 4;

  // The request's id, or for an outcome, the run's id.
  std::string id{};
  std::string run_id{};
  std::string application{};
  bool of_request = false;
  // The run's fence when the notice was made. It distinguishes this outcome from a later one.
  int64_t fence = 0;
  Millis due_at = 0;
  int64_t tries = 0;
};
RUNSDK_STRUCT(NoticeRow, id, run_id, application, of_request, fence, due_at, tries)

struct ReceiptRow {
  static constexpr char kTable[] = "receipts";

  int64_t number = 0;
  std::string run_id{};
  // The JSON that is signed.
  std::string text{};
  std::string signature{};
  std::string sealed_details{};
};
RUNSDK_STRUCT(ReceiptRow, number, run_id, text, signature, sealed_details)

struct GrantRow {
  static constexpr char kTable[] = "grants";
  static constexpr size_t kFixed = 1;

  std::string id{};
  // Empty if the grant is not limited to one run.
  std::string run_id{};
  std::string holder{};
  int64_t used = 0;
  // Neither revoked nor used up.
  bool live = true;
  std::optional<Millis> expires_at{};
  std::string sealed{};
};
RUNSDK_STRUCT(GrantRow, id, run_id, holder, used, live, expires_at, sealed)

struct RevocationRow {
  static constexpr char kTable[] = "revocations";

  std::string id{};
  // A hash of the revoked principal or scope, or empty. It narrows the search for a call.
  std::string target{};
  std::string sealed{};
};
RUNSDK_STRUCT(RevocationRow, id, target, sealed)

struct SecretRow {
  static constexpr char kTable[] = "secrets";
  static constexpr size_t kFixed = 1;

  // A hash of the secret's name.
  std::string id{};
  std::string sealed{};
};
RUNSDK_STRUCT(SecretRow, id, sealed)

struct ItemRow {
  static constexpr char kTable[] = "items";
  static constexpr size_t kFixed = 3;

  // `id` is a hash of `space` and `key`. `space` is a hash of the scope and the space's name.
  std::string id{};
  std::string space{};
  std::string key{};
  std::optional<Millis> expires_at{};
  // The item's size, as counted towards a quota.
  int64_t bytes = 0;
  std::string sealed{};
};
RUNSDK_STRUCT(ItemRow, id, space, key, expires_at, bytes, sealed)

// The totals of the items in one space, for quotas.
struct SpaceRow {
  static constexpr char kTable[] = "spaces";
  static constexpr size_t kFixed = 1;

  std::string id{};
  int64_t items = 0;
  int64_t bytes = 0;
};
RUNSDK_STRUCT(SpaceRow, id, items, bytes)

// The total charged to an account up to `time`, as a 16-byte big-endian number.
struct TotalRow {
  Millis time = 0;
  std::string total{};
};

// The columns that are sealed with the application's keys.
enum class Sealed : uint8_t { kJournal, kRequest, kDecisions, kGrant, kRevocation, kSecret, kItem };
RUNSDK_ENUM(Sealed, "journal", "request", "decisions", "grant", "revocation", "secret", "item")

// Returns the sealing context that binds sealed bytes to their row and column. `name` is the row's
// id, or "RUN_ID NUMBER" for a piece of a journal.
inline std::string ContextOf(Sealed column, const std::string& name) {
  return std::string(NameOf(column)) + " " + name;
}

struct SealedCell {
  int64_t place = 0;
  std::string name{};
  std::string bytes{};
};

}  // namespace runsdk::internal
