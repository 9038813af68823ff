#include "runtime/session/memory_sessions.h"

#include <algorithm>
#include <ranges>
#include <tuple>
#include <utility>

#include "base/os/crypto.h"
#include "base/text/encoding.h"

namespace runsdk::internal {

MemorySessions::Session MemorySessions::Find(const SessionKey& key) const {
  const auto found = sessions_.find(key);
  return found == sessions_.end() ? Session() : static_cast<const Session&>(found->second);
}

MemorySessions::Session MemorySessions::Open(const SessionKey& key, Millis now) {
  Entry& entry = sessions_[key];
  if (!entry.state) {
    entry.state = std::make_shared<SessionState>(SessionState{.key = key});
    entry.id = ToHex(RandomBytes(16));
  }
  entry.state->ExpireIfIdle(limits_, now);
  Weigh(entry);
  Touch(entry);
  return static_cast<const Session&>(entry);
}

void MemorySessions::Absorb(const Journal& journal, bool is_over, Millis now) {
  const auto found = sessions_.find(SessionOf(journal.ledger().header()));
  if (found == sessions_.end() || !journal.ledger().forked_from().empty()) return;
  ScriptRecord record = ScriptRecord::Of(journal);
  if (is_over && !record.ended_at) {
    record.ended_at = now;
    std::erase_if(record.writes,
                  [](const auto& write) { return write.state == SessionWrite::State::kWaiting; });
  }
  found->second.state->Absorb(record);
  Weigh(found->second);
  Touch(found->second);
  Evict(now);
  ForgetExpired();
}

void MemorySessions::Keep(Journal journal) {
  const Header& header = journal.ledger().header();
  const auto found = sessions_.find(SessionOf(header));
  if (found == sessions_.end() || found->second.state->chain.run_id != header.run_id) return;
  journal.EndAttempt();
  found->second.chain.push_back(std::make_shared<const Journal>(std::move(journal)));
}

void MemorySessions::Touch(Entry& entry) {
  if (!entry.place) entry.place = by_use_.insert(by_use_.end(), entry.state->key);
  by_use_.splice(by_use_.end(), by_use_, *entry.place);
}

void MemorySessions::Weigh(Entry& entry) {
  if (entry.state->chain.run_id.empty()) entry.chain.clear();
  int64_t bytes = entry.state->chain.bytes;
  for (const RememberedWrite& write : entry.state->writes)
    bytes += write.result ? std::ssize(write.result->value.text()) : 0;
  bytes_ += bytes - std::exchange(entry.bytes, bytes);
}

// The session that was used last is spared, since its own limit bounds it. So is a session whose
// state an attempt shares.
void MemorySessions::Evict(Millis now) {
  for (auto next = by_use_.begin(); next != std::prev(by_use_.end());) {
    const auto found = sessions_.find(*next);
    Entry& entry = found->second;
    const bool is_idle = now - entry.state->active_at > limits_.idle_ms;
    if (!is_idle && bytes_ <= limits_.total_bytes) return;
    if (entry.state.use_count() > 1) {
      ++next;
      continue;
    }
    SessionState& state = *entry.state;
    state.Expire();
    for (RememberedWrite& write : state.writes) write.result.reset();
    Weigh(entry);
    entry.place.reset();
    expired_.splice(expired_.end(), by_use_, next++);
  }
}

// Labels and remembered writes outlive the variables, so a session that has any stays.
void MemorySessions::ForgetExpired() {
  static constexpr size_t kMostExpired = 1000;
  for (; expired_.size() > kMostExpired; expired_.pop_front()) {
    const auto found = sessions_.find(expired_.front());
    if (found == sessions_.end() || found->second.place) continue;
    const std::shared_ptr<SessionState>& state = found->second.state;
    if (state.use_count() == 1 && state->labels.empty() && state->writes.empty())
      sessions_.erase(found);
  }
}

bool MemorySessions::Reset(const SessionKey& key) {
  const auto found = sessions_.find(key);
  if (found == sessions_.end()) return false;
  found->second.state->DropVariables();
  Weigh(found->second);
  return true;
}

bool MemorySessions::Remove(const SessionKey& key) {
  const auto removed = sessions_.extract(key);
  if (!removed) return false;
  bytes_ -= removed.mapped().bytes;
  if (const auto& place = removed.mapped().place) by_use_.erase(*place);
  return true;
}

std::vector<SessionSummary> MemorySessions::List(const std::string& application,
                                                 const SessionQuery& query) const {
  std::vector<SessionSummary> sessions;
  auto [first, last] = std::pair(sessions_.begin(), sessions_.end());
  if (query.name) {
    std::tie(first, last) = sessions_.equal_range({.application = application,
                                                   .scope = query.scope.value_or(""),
                                                   .principal = query.principal.value_or(""),
                                                   .name = *query.name});
  }
  for (const auto& [key, entry] : std::ranges::subrange(first, last)) {
    if (query.scope.value_or(key.scope) == key.scope &&
        query.principal.value_or(key.principal) == key.principal && entry.id > query.after)
      sessions.push_back(entry.state->Summary(entry.id));
  }
  std::ranges::sort(sessions, {}, &SessionSummary::id);
  if (query.limit && std::ssize(sessions) > *query.limit)
    sessions.resize(static_cast<size_t>(*query.limit));
  return sessions;
}

}  // namespace runsdk::internal
