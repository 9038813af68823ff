#pragma once

// The rows of a store. Each field is the column of its name, and one whose name starts with
// "sealed" holds bytes.

#include <cstdint>
#include <optional>
#include <string>

#include "base/model/records.h"
#include "runsdk/runs.h"

namespace runsdk::internal {

struct RunRow {
  static constexpr char kTable[] = "runs";
  // How many of the first columns never change.
  static constexpr size_t kFixed = 5;

  std::string id{};
  std::string application{};
  std::string scope{};
  // Empty if there is none.
  std::string idempotency_key{};
  Millis started_at = 0;
  RunState state = RunState::kRunning;
  // When a worker is to take it up, unless something else happens first.
  std::optional<Millis> due_at{};
  std::optional<Millis> ended_at{};
  // The size of its journal: in sealed pieces, bytes of text, and turns.
  int64_t pieces = 0;
  int64_t journal_bytes = 0;
  int64_t turns = 0;
  // Grows with each lease, so that a former holder can be told from the present one.
  int64_t fence = 0;
  // 0 if the last holder let go.
  Millis lease_until = 0;
  bool cancel_requested = false;
  // There may be decisions that it has not acted on.
  bool has_news = false;
  // How often workers have taken it up since it last made progress, and what last went wrong.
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
  // The same for all that one grant could cover.
  std::string caller{};
  std::optional<Millis> expires_at{};
  std::string sealed_request{};
  bool open = true;
  // It takes no more decisions.
  bool settled = false;
  // How many decisions there are, and how many its run has acted on. Their list, or empty.
  int64_t decisions = 0;
  int64_t heard = 0;
  std::string sealed_decisions{};
};
RUNSDK_STRUCT(RequestRow, id, run_id, application, scope, caller, expires_at, sealed_request, open,
              settled, decisions, heard, sealed_decisions)

// A request or an outcome that the application has yet to be told of.
struct NoticeRow {
  static constexpr char kTable[] = "notices";
  static constexpr size_t kFixed = 4;

  // That of the request, or else of the run.
  std::string id{};
  std::string run_id{};
  std::string application{};
  bool of_request = false;
  // That of the run at the time, which tells one of its outcomes from a later one.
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
  // Empty if it is for more than one run.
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
  // Narrows the search for those that fit a call.
  std::string target{};
  std::string sealed{};
};
RUNSDK_STRUCT(RevocationRow, id, target, sealed)

struct SecretRow {
  static constexpr char kTable[] = "secrets";
  static constexpr size_t kFixed = 1;

  // A hash of its name.
  std::string id{};
  std::string sealed{};
};
RUNSDK_STRUCT(SecretRow, id, sealed)

struct ItemRow {
  static constexpr char kTable[] = "items";
  static constexpr size_t kFixed = 3;

  // A hash of the next two, of which the first is a hash of a scope and a name.
  std::string id{};
  std::string space{};
  std::string key{};
  std::optional<Millis> expires_at{};
  // What it counts towards a quota.
  int64_t bytes = 0;
  std::string sealed{};
};
RUNSDK_STRUCT(ItemRow, id, space, key, expires_at, bytes, sealed)

// What the items of a space add up to.
struct SpaceRow {
  static constexpr char kTable[] = "spaces";
  static constexpr size_t kFixed = 1;

  std::string id{};
  int64_t items = 0;
  int64_t bytes = 0;
};
RUNSDK_STRUCT(SpaceRow, id, items, bytes)

// All that an account was charged until a time, in 16 bytes.
struct TotalRow {
  Millis time = 0;
  std::string total{};
};

// The columns that are sealed with the application's keys.
enum class Sealed : uint8_t { kJournal, kRequest, kDecisions, kGrant, kRevocation, kSecret, kItem };
RUNSDK_ENUM(Sealed, "journal", "request", "decisions", "grant", "revocation", "secret", "item")

// What binds sealed bytes to where they belong. The name is the id of their row, or for a piece of
// a journal that of the run, a space and its number.
inline std::string ContextOf(Sealed column, const std::string& name) {
  return std::string(NameOf(column)) + " " + name;
}

struct SealedCell {
  int64_t place = 0;
  std::string name{};
  std::string bytes{};
};

}  // namespace runsdk::internal
