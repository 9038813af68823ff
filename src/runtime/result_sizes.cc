#include "runtime/result_sizes.h"

#include <algorithm>

namespace runsdk::internal {
namespace {

// Calls that compute share the CPU, so if they began faster, the first result would only come
// later.
constexpr std::chrono::seconds kBlindCallTime{1};

// Runs can bring functions and scopes without end, so a table that is full starts anew.
template <class Table>
auto& PlaceIn(Table& table, const std::string& key) {
  static constexpr size_t kMaxKeys = 4096;
  if (table.size() == kMaxKeys && !table.contains(key)) table.clear();
  return table[key];
}

// A guess rises at once, and falls by half with each smaller result.
int64_t Learn(int64_t& guess, int64_t bytes) { return guess = std::max(bytes, guess / 2); }

}  // namespace

void ResultSizes::Note(const std::string& scope, const std::string& function, int64_t bytes) {
  if (Learn(PlaceIn(by_function_, function), bytes) >= kLeastBytes)
    Learn(PlaceIn(by_scope_, function + " " + scope), bytes);
}

std::optional<int64_t> ResultSizes::Guess(const std::string& scope, const std::string& function,
                                          int64_t most_unproven) const {
  const auto any = by_function_.find(function);
  if (any == by_function_.end()) return std::nullopt;
  if (any->second < kLeastBytes) return 0;
  const auto own = by_scope_.find(function + " " + scope);
  return own == by_scope_.end() ? std::min(any->second, most_unproven) : own->second;
}

bool ResultSizes::BeginBlindCall(const std::string& function, int64_t most) {
  BlindCalls& calls = PlaceIn(blind_, function);
  const auto now = std::chrono::steady_clock::now();
  if (now - calls.since >= kBlindCallTime) calls = {.since = now};
  if (calls.count >= most) return false;
  ++calls.count;
  return true;
}

void ResultSizes::EndBlindCall(const std::string& function) {
  const auto calls = blind_.find(function);
  if (calls != blind_.end() && --calls->second.count <= 0) blind_.erase(calls);
}

void ResultSizes::NoteVerdict(const std::string& function, bool runs) {
  if (!by_function_.contains(function)) PlaceIn(held_by_rules_, function) = !runs;
}

bool ResultSizes::IsHeldByRules(const std::string& function) const {
  const auto held = held_by_rules_.find(function);
  return held != held_by_rules_.end() && held->second;
}

}  // namespace runsdk::internal
