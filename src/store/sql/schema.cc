#include "store/sql/schema.h"

#include <array>
#include <map>
#include <string>

#include "runsdk/errors.h"

namespace runsdk::internal {
namespace {

// rows.h says what the columns mean.
constexpr std::string_view kVersion1 = R"sql(
CREATE TABLE runs (
  place {PLACE},
  id {TEXT} NOT NULL UNIQUE,
  application {TEXT} NOT NULL,
  scope {TEXT} NOT NULL,
  idempotency_key {TEXT} NOT NULL,
  started_at {INTEGER} NOT NULL,
  state {TEXT} NOT NULL,
  due_at {INTEGER},
  ended_at {INTEGER},
  pieces {INTEGER} NOT NULL,
  journal_bytes {INTEGER} NOT NULL,
  turns {INTEGER} NOT NULL,
  fence {INTEGER} NOT NULL,
  lease_until {INTEGER} NOT NULL,
  cancel_requested {INTEGER} NOT NULL,
  has_news {INTEGER} NOT NULL,
  strikes {INTEGER} NOT NULL,
  sealed_trouble {BYTES} NOT NULL
) {STRICT};
CREATE UNIQUE INDEX runs_by_key ON runs (application, scope, idempotency_key)
  WHERE idempotency_key != '';
CREATE INDEX runs_by_state ON runs (state, place);
CREATE INDEX runs_by_scope ON runs (scope, place);
CREATE INDEX runs_due ON runs (application, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX runs_ended ON runs (ended_at) WHERE ended_at IS NOT NULL;
CREATE INDEX runs_ended_by_application ON runs (application, ended_at) WHERE ended_at IS NOT NULL;

CREATE TABLE journal (
  place {PLACE},
  run_id {TEXT} NOT NULL,
  number {INTEGER} NOT NULL,
  sealed {BYTES} NOT NULL,
  UNIQUE (run_id, number)
) {STRICT};

CREATE TABLE requests (
  place {PLACE},
  id {TEXT} NOT NULL UNIQUE,
  run_id {TEXT} NOT NULL,
  application {TEXT} NOT NULL,
  scope {TEXT} NOT NULL,
  caller {TEXT} NOT NULL,
  expires_at {INTEGER},
  sealed_request {BYTES} NOT NULL,
  open {INTEGER} NOT NULL,
  settled {INTEGER} NOT NULL,
  decisions {INTEGER} NOT NULL,
  heard {INTEGER} NOT NULL,
  sealed_decisions {BYTES} NOT NULL
) {STRICT};
CREATE INDEX requests_by_run ON requests (run_id, place);
CREATE INDEX requests_decided ON requests (run_id, place) WHERE open = 1 AND heard < decisions;
CREATE INDEX requests_pending ON requests (place) WHERE open = 1 AND settled = 0;
CREATE INDEX requests_pending_by_caller ON requests (caller, place) WHERE open = 1 AND settled = 0;
CREATE INDEX requests_pending_by_scope ON requests (scope, place) WHERE open = 1 AND settled = 0;

CREATE TABLE notices (
  id {TEXT} PRIMARY KEY,
  run_id {TEXT} NOT NULL,
  application {TEXT} NOT NULL,
  of_request {INTEGER} NOT NULL,
  fence {INTEGER} NOT NULL,
  due_at {INTEGER} NOT NULL,
  tries {INTEGER} NOT NULL
) {STRICT};
CREATE INDEX notices_due ON notices (application, of_request, due_at);

CREATE TABLE settings (name {TEXT} PRIMARY KEY, value {BYTES} NOT NULL) {STRICT};

CREATE TABLE receipts (
  number {INTEGER} PRIMARY KEY,
  run_id {TEXT} NOT NULL,
  text {TEXT} NOT NULL,
  signature {TEXT} NOT NULL,
  sealed_details {BYTES} NOT NULL
) {STRICT};
CREATE INDEX receipts_by_run ON receipts (run_id, number);

CREATE TABLE grants (
  place {PLACE},
  id {TEXT} NOT NULL UNIQUE,
  run_id {TEXT} NOT NULL,
  holder {TEXT} NOT NULL,
  used {INTEGER} NOT NULL,
  live {INTEGER} NOT NULL,
  expires_at {INTEGER},
  sealed {BYTES} NOT NULL
) {STRICT};
CREATE INDEX grants_live ON grants (holder, place) WHERE live = 1;
CREATE INDEX grants_by_run ON grants (run_id);

CREATE TABLE revocations (
  place {PLACE},
  id {TEXT} NOT NULL UNIQUE,
  target {TEXT} NOT NULL,
  sealed {BYTES} NOT NULL
) {STRICT};
CREATE INDEX revocations_by_target ON revocations (target, place);

CREATE TABLE secrets (place {PLACE}, id {TEXT} NOT NULL UNIQUE, sealed {BYTES} NOT NULL) {STRICT};

CREATE TABLE items (
  place {PLACE},
  id {TEXT} NOT NULL UNIQUE,
  space {TEXT} NOT NULL,
  key {TEXT} NOT NULL,
  expires_at {INTEGER},
  bytes {INTEGER} NOT NULL,
  sealed {BYTES} NOT NULL
) {STRICT};
CREATE INDEX items_by_key ON items (space, key);
CREATE INDEX items_expiring ON items (space, expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE spaces (id {TEXT} PRIMARY KEY, items {INTEGER} NOT NULL, bytes {INTEGER} NOT NULL) {STRICT};

CREATE TABLE totals (
  account {TEXT} NOT NULL,
  time {INTEGER} NOT NULL,
  total {BYTES} NOT NULL,
  PRIMARY KEY (account, time)
) {STRICT};
)sql";

// Version 2 changes no table. It keeps version 1 processes out, since they can read neither the new
// journals nor the new budget accounts. The statement marks each application whose outcome notices
// have been delivered as having a handler for outcomes, which retention must wait for.
constexpr std::string_view kVersion2 = R"sql(
INSERT INTO settings (name, value)
  SELECT DISTINCT 'outcomes ' || application, sealed_trouble FROM runs
  WHERE ended_at IS NOT NULL AND length(sealed_trouble) = 0
    AND NOT EXISTS (SELECT 1 FROM notices WHERE notices.id = runs.id)
  ON CONFLICT DO NOTHING;
)sql";

constexpr std::array kMigrations{kVersion1, kVersion2};

std::string WithTypes(std::string_view statement, const sql::TypeNames& types) {
  const std::map<std::string_view, const char*> names{{"{PLACE}", types.place},
                                                      {"{INTEGER}", types.integer},
                                                      {"{TEXT}", types.text},
                                                      {"{BYTES}", types.bytes},
                                                      {"{STRICT}", types.strict}};
  std::string text(statement);
  for (const auto& [mark, name] : names) {
    for (size_t at = 0; (at = text.find(mark, at)) != std::string::npos;)
      text.replace(at, mark.size(), name);
  }
  return text;
}

}  // namespace

Migrations StoreMigrations() { return kMigrations; }

int64_t KnownVersion(sql::Database& database, int64_t known) {
  const int64_t version = database.Version();
  if (version >= 0 && version <= known) return version;
  throw Error(code::kUnsupportedFormat, "the store " + database.name() +
                                            " is from a later version of runsdk (format " +
                                            std::to_string(version) + ", where this one knows " +
                                            std::to_string(known) + "), and was left as it is");
}

void Migrate(sql::Database& database, Migrations migrations) {
  if (database.IsEmpty()) database.Adopt();
  const auto done = static_cast<size_t>(KnownVersion(database, std::ssize(migrations)));
  for (std::string_view rest : migrations.subspan(done)) {
    for (size_t end = 0; (end = rest.find(';')) != std::string::npos; rest.remove_prefix(end + 1))
      database.Run(WithTypes(rest.substr(0, end), database.types()), {});
  }
  database.SetVersion(std::ssize(migrations));
}

}  // namespace runsdk::internal
