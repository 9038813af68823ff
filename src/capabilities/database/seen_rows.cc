#include "capabilities/database/seen_rows.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/os/crypto.h"
#include "base/text/encoding.h"
#include "runsdk/convert.h"

namespace runsdk::internal::db {
namespace {

constexpr size_t kMaxHashedRows = 2000;
constexpr size_t kRowHashBytes = 6;
// Without a bound, a loop of writes after a loop of reads would take quadratic time.
constexpr int64_t kMaxRepeatsAfterWrites = 200;

std::string ShortHashOf(const Value& value) {
  return ToHex(Sha256(value.text()).substr(0, kRowHashBytes));
}

// A result without rows, or with very many, counts as one row, so any change to it is found.
std::vector<std::string> HashesOfRows(const Value& rows) {
  if (rows.is_undefined()) return {"none"};
  if (rows.kind() != Value::Kind::kArray) return {ShortHashOf(rows)};
  std::vector<std::string> hashes;
  rows.ForEachElement([&](const Value& row) {
    if (hashes.size() <= kMaxHashedRows) hashes.push_back(ShortHashOf(row));
  });
  if (hashes.empty() || hashes.size() > kMaxHashedRows) return {ShortHashOf(rows)};
  std::ranges::sort(hashes);
  return hashes;
}

bool HasAnyTable(const std::set<std::string>& used, const std::vector<std::string>& tables) {
  return std::ranges::any_of(tables, [&](const std::string& one) { return used.contains(one); });
}

}  // namespace

SeenRows::SeenRows(Call& call, const Work& work, std::string prefix, Executor execute)
    : call_(call),
      work_(work),
      prefix_(std::move(prefix)),
      execute_(std::move(execute)),
      last_write_(call.Noted(prefix_ + "last write")) {}

std::string SeenRows::Origin(const Head& head) const {
  const bool is_own = !last_write_.is_undefined() && last_write_[0].As<std::string>() == head.token;
  return is_own ? last_write_[1].As<std::string>() : head.token;
}

std::vector<std::string> SeenRows::Remaining(const Read& read, const Head& head) const try {
  const Work work{.statements = {read.statement},
                  .shape = read.first_row_only ? Shape::kFirstRow : Shape::kRows,
                  .max_result_bytes = work_.max_result_bytes};
  std::vector<std::string> remaining;
  std::ranges::set_intersection(read.hashes, HashesOfRows(execute_(work, head).result),
                                std::back_inserter(remaining));
  return remaining;
} catch (const ScriptError&) {
  // Its table may be gone, for example.
  return {};
}

std::string SeenRows::FindOutdatedRead(const Head& head, const Executed& executed) {
  reads_.clear();
  if (executed.tables.written.empty()) return "";
  const std::string origin = Origin(head);
  for (const auto& [key, note] : call_.Notes(prefix_ + "read ")) {
    auto tables = note["tables"].As<std::vector<std::string>>();
    if (!HasAnyTable(executed.tables.written, tables)) continue;
    Read read{.statement = {.sql = note["sql"].As<std::string>(), .parameters = note["params"]},
              .first_row_only = note["first"].As<bool>(),
              .tables = std::move(tables),
              .hashes = note["hashes"].As<std::vector<std::string>>(),
              .origin = note["origin"].As<std::optional<std::string>>()};
    if (read.origin && read.origin != origin)
      read.origin = Remaining(read, head) == read.hashes ? std::optional(origin) : std::nullopt;
    if (!read.origin && HasAnyTable(executed.tables.overwritten, read.tables))
      return read.statement.sql;
    reads_[key] = std::move(read);
  }
  return "";
}

void SeenRows::AddReadsOfCall(const Head& head, const Executed& executed) {
  const std::set<std::string>& tables = executed.tables.read;
  if (tables.empty()) return;
  const std::vector<Value> results = work_.shape == Shape::kSummaries
                                         ? executed.result.As<std::vector<Value>>()
                                         : std::vector{executed.result};
  const bool has_summaries = work_.shape == Shape::kSummary || work_.shape == Shape::kSummaries;
  for (size_t i = 0; i < results.size(); ++i) {
    const Statement& statement = work_.statements[i];
    if (!LooksLikeRead(statement.sql)) continue;
    const std::string name = ShortHashOf(Value::Array({statement.sql, statement.parameters}));
    reads_[prefix_ + "read " + name] = {
        .statement = statement,
        .first_row_only = work_.shape == Shape::kFirstRow,
        .tables = {tables.begin(), tables.end()},
        .hashes = HashesOfRows(has_summaries ? results[i]["rows"] : results[i]),
        .origin = Origin(head)};
  }
}

void SeenRows::Note(const Head& head, const Executed& executed) {
  AddReadsOfCall(head, executed);
  const bool has_changed = !executed.items.empty();
  int64_t repeats = last_write_.is_undefined() ? 0 : last_write_[2].As<int64_t>();
  for (auto& [key, read] : reads_) {
    if (has_changed && read.origin) {
      try {
        read.hashes = ++repeats <= kMaxRepeatsAfterWrites ? Remaining(read, executed.head)
                                                          : std::vector<std::string>();
      } catch (const HeadOutdated&) {
        // Either the store will refuse this write, or the write is larger than the caches.
        read.hashes.clear();
      }
    }
    call_.Note(key, read.hashes.empty() ? Value()
                                        : Value::Object({{"sql", read.statement.sql},
                                                         {"params", read.statement.parameters},
                                                         {"first", read.first_row_only},
                                                         {"tables", read.tables},
                                                         {"hashes", read.hashes},
                                                         {"origin", read.origin}}));
  }
  if (has_changed)
    call_.Note(prefix_ + "last write", Value::Array({executed.head.token, Origin(head), repeats}));
}

}  // namespace runsdk::internal::db
