#include "runtime/agenda.h"

#include <utility>

namespace runsdk::internal {

Agenda::Agenda(const Recorder& recorder) : recorder_(recorder) {
  const Ledger& ledger = recorder.ledger();
  for (uint32_t i = 0; i < ledger.calls().size(); ++i) {
    const CallState& call = ledger.calls()[i];
    if (call.deliverable) Add({.kind = Item::Kind::kResult, .time = call.finished_at, .call = i});
  }
  for (const auto& [id, call] : ledger.open_requests()) {
    if (const auto& expiry = ledger.requests().at(id).request.expires_at) {
      Add({.kind = Item::Kind::kExpiry,
           .time = ToMillis(*expiry),
           .call = call,
           .decision = {.request_id = id}});
    }
  }
}

void Agenda::Add(Item item) { items_.emplace(item.time, std::move(item)); }

bool Agenda::IsStale(const Item& item) const {
  const CallState& call = recorder_.ledger().calls()[item.call];
  return item.kind == Item::Kind::kResult ? !call.deliverable
                                          : call.request != item.decision.request_id;
}

std::optional<Agenda::Item> Agenda::First() {
  while (!items_.empty() && IsStale(items_.begin()->second)) items_.erase(items_.begin());
  const std::optional<Millis> timer = recorder_.ledger().next_timer();
  // A timer loses a tie.
  if (!items_.empty() && (!timer || items_.begin()->first <= *timer)) return items_.begin()->second;
  if (!timer) return std::nullopt;
  return Item{.kind = Item::Kind::kTimer, .time = *timer};
}

bool Agenda::has_due_item(Millis now) {
  const std::optional<Item> item = First();
  // A result or a decision has happened, even if by a clock that was ahead of this one.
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
