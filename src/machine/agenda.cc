#include "machine/agenda.h"

#include <algorithm>
#include <utility>

namespace runsdk::internal {

Agenda::Agenda(const Recorder& recorder) : recorder_(recorder) {
  const Ledger& ledger = recorder.ledger();
  for (uint32_t i = 0; i < ledger.calls().size(); ++i) {
    const CallState& call = ledger.calls()[i];
    if (call.deliverable) Add({.kind = Item::Kind::kResult, .time = call.finished_at, .call = i});
  }
  for (const auto& [id, call] : ledger.open_requests()) AddExpiry(id);
}

void Agenda::AddExpiry(const std::string& request_id) {
  const RequestStanding& standing = recorder_.ledger().requests().at(request_id);
  if (const auto& expiry = standing.request.expires_at)
    Add({.kind = Item::Kind::kExpiry,
         .time = ToMillis(*expiry),
         .call = standing.call,
         .decision = {.request_id = request_id}});
}

void Agenda::Add(Item item) {
  const bool may_wait =
      item.kind == Item::Kind::kResult && item.call != recorder_.ledger().awaited_call();
  const std::pair key(item.time, added_++);
  (may_wait ? results_ : others_).emplace(key, std::move(item));
}

bool Agenda::IsStale(const Item& item) const {
  const Ledger& ledger = recorder_.ledger();
  if (item.kind == Item::Kind::kResult)
    return item.call >= ledger.calls().size() || !ledger.calls()[item.call].deliverable;
  const RequestStanding& standing = ledger.requests().at(item.decision.request_id);
  return !standing.open || (item.kind == Item::Kind::kDecision &&
                            std::ranges::count(standing.decisions, item.decision) > 0);
}

const Agenda::Queue::value_type* Agenda::Front(Queue& queue) const {
  while (!queue.empty() && IsStale(queue.begin()->second)) queue.erase(queue.begin());
  return queue.empty() ? nullptr : &*queue.begin();
}

std::optional<Agenda::Item> Agenda::First() {
  const auto* first = Front(others_);
  const auto* result = recorder_.ledger().awaited_call() ? nullptr : Front(results_);
  if (result != nullptr && (first == nullptr || result->first < first->first)) first = result;
  const std::optional<Millis> timer = recorder_.ledger().next_timer();
  // A timer loses a tie.
  if (first != nullptr && (!timer || first->second.time <= *timer)) return first->second;
  if (!timer) return std::nullopt;
  return Item{.kind = Item::Kind::kTimer, .time = *timer};
}

bool Agenda::has_due_item(Millis now) {
  const std::optional<Item> item = First();
  // A result or a decision has already happened, even if a faster clock dated it in the future.
  return item && (item->time <= now || item->kind == Item::Kind::kResult ||
                  item->kind == Item::Kind::kDecision);
}

std::optional<Agenda::Item> Agenda::Next(Millis now) {
  if (!has_due_item(now)) return std::nullopt;
  const Item item = First().value();
  const bool held = item.kind == Item::Kind::kTimer && !holds_.empty();
  return held || !recorder_.IsDurable(item.position) ? std::nullopt : std::optional(item);
}

std::optional<Millis> Agenda::next_time() {
  const std::optional<Item> item = First();
  return item ? std::optional(item->time) : std::nullopt;
}

Millis Agenda::Release(uint32_t call, Millis now) {
  const auto hold = holds_.extract(call);
  return hold ? hold.mapped() : now;
}

}  // namespace runsdk::internal
