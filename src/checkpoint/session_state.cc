#include "checkpoint/session_state.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/model/labels.h"
#include "base/text/encoding.h"
#include "checkpoint/write_digests.h"
#include "runsdk/plain_json.h"

namespace runsdk::internal {
namespace {

constexpr size_t kMaxVariableTableBytes = 256 << 10;

std::optional<SessionWrite::State> StateOfWrite(const Ledger& ledger, const CallState& call) {
  using enum SessionWrite::State;
  if (call.intent.repeatable || call.effect == Effect::kRead) return std::nullopt;
  const bool is_done = call.effect && (call.status == CallStatus::kSucceeded || call.committed);
  // The call that started an iterator stands for its later batches, unless one is in doubt.
  if (call.made.continues && (is_done || (call.doubts == 0 && call.status != CallStatus::kRunning)))
    return std::nullopt;
  if (is_done || call.HasFailedMidway()) return kDone;
  if (call.doubts > 0 || call.status == CallStatus::kRunning) return kUnknown;
  if (!call.open() || ledger.history().previewing) return std::nullopt;
  // A call that has been approved, or has had its intent, starts as soon as its run is resumed.
  if (call.effect) return kWaiting;
  const bool asked_to_write = !call.last_approval.empty() &&
                              ledger.requests().at(call.last_approval).effect != Effect::kRead;
  return asked_to_write ? std::optional(kWaiting) : std::nullopt;
}

std::vector<RememberedWrite> WritesOf(const Ledger& ledger) {
  std::vector<RememberedWrite> writes;
  const auto add = [&](uint32_t call, SessionWrite::State state) -> RememberedWrite& {
    RememberedWrite& write = writes.emplace_back();
    write.run_id = ledger.header().run_id;
    write.call = call;
    write.state = state;
    return write;
  };
  for (uint32_t index = 0; index < ledger.calls().size(); ++index) {
    const CallState& call = ledger.calls()[index];
    const auto state = StateOfWrite(ledger, call);
    if (!state) continue;
    RememberedWrite& write = add(index, *state);
    write.function = ledger.FunctionOf(call);
    if (!call.request.empty()) write.request_id = call.request;
    write.digests =
        WriteDigests(ledger, write.function, {call.args, call.made.args, call.unedited});
    if (call.HasFailedMidway()) write.failed = true;
    write.result = RecordedResult::Of(ledger, index);
  }
  // The steps of a plan wait until the approved run has started, and has calls of its own.
  if (ledger.turns().empty() && !ledger.failure()) {
    for (const auto& [call, function, args] : ledger.planned_writes()) {
      RememberedWrite& write = add(call, SessionWrite::State::kWaiting);
      write.function = function;
      write.digests = WriteDigests(ledger, function, {args});
      if (ledger.awaits_plan()) write.request_id = ledger.open_requests().begin()->first;
    }
  }
  return writes;
}

// The table is bounded, because a stored session is read and written whole for each script.
void ListVariables(const VariableChanges& changes, SessionState& state) {
  for (const std::string& name : changes.removed) state.variables.erase(name);
  state.has_unlisted_variables |= changes.partial;
  size_t bytes = 0;
  for (const auto& [name, type] : state.variables) bytes += name.size() + type.size();
  for (const auto* list : {&changes.declared, &changes.used}) {
    for (const Variable& variable : *list) {
      if (const auto old = state.variables.extract(variable.name))
        bytes -= old.key().size() + old.mapped().size();
      const size_t size = variable.name.size() + variable.type.size();
      if (bytes + size > kMaxVariableTableBytes) {
        state.has_unlisted_variables = true;
        continue;
      }
      bytes += size;
      state.variables[variable.name] = variable.type;
    }
  }
}

}  // namespace

SessionKey SessionOf(const Header& header) {
  return {.application = header.application,
          .scope = header.scope,
          .principal = header.principal,
          .name = header.session.value().name};
}

std::optional<RecordedResult> RecordedResult::Of(const Ledger& ledger, uint32_t call) {
  const CallState& state = ledger.calls().at(call);
  if (!state.committed && (state.status != CallStatus::kSucceeded || state.finished_at == 0))
    return std::nullopt;
  RecordedResult result{.value = state.value, .labels = state.labels};
  if (state.committed)
    result = {.value = state.committed->value,
              .labels = state.committed->labels.value_or(state.labels)};
  if (state.more) result.value = ledger.ItemsOf(call);
  for (const uint32_t index : state.iterator.batches) {
    result.labels = Union(std::move(result.labels), ledger.calls()[index].labels);
    result.more = ledger.calls()[index].more;
  }
  for (const std::string_view piece : ledger.scrubber().PiecesIn(result.value.text()))
    result.secrets.pieces.push_back(ToHex(piece));
  return result;
}

ScriptChainEnd ChainThrough(const Journal& journal) {
  const Header& header = journal.ledger().header();
  const ScriptChainEnd& before = header.session.value().follows;
  return {.run_id = header.run_id,
          .scripts = before.scripts + 1,
          .bytes = before.bytes + journal.size(),
          .cpu_us = before.cpu_us + journal.ledger().cpu_us()};
}

ScriptRecord ScriptRecord::Of(const Journal& journal) {
  const Ledger& ledger = journal.ledger();
  ScriptRecord record{.run_id = ledger.header().run_id,
                      .ended_at = ledger.ended_at(),
                      .change = ledger.session_change(),
                      .chain = ChainThrough(journal),
                      .labels = ledger.AllLabels()};
  if (record.change == SessionChange::kKept) record.variables = ledger.ShownVariables();
  if (ledger.status() != Status::kCompleted) {
    record.writes = WritesOf(ledger);
  } else if (!ledger.history().previewing) {
    for (const CallState& call : ledger.calls()) {
      if (call.repeats && call.status == CallStatus::kSucceeded)
        record.matched.push_back(*call.repeats);
    }
  }
  return record;
}

void SessionState::Absorb(const ScriptRecord& record) {
  labels = Union(std::move(labels), record.labels);
  active_at = std::max(active_at, record.ended_at.value_or(0));

  std::set<CallOfRun> used(record.matched.begin(), record.matched.end());
  for (const RememberedWrite& write : writes) {
    if (write.used) used.insert(write.id());
  }
  std::erase_if(writes, [&](const auto& write) { return write.run_id == record.run_id; });
  writes.insert(writes.end(), record.writes.begin(), record.writes.end());
  for (RememberedWrite& write : writes) {
    write.used = used.contains(write.id());
    if (write.run_id == record.run_id) write.is_final = record.ended_at.has_value();
  }
  std::erase_if(writes, [](const auto& write) { return write.used && write.is_final; });

  if (!record.ended_at || record.run_id != latest) return;
  latest.clear();
  if (record.change == SessionChange::kDropped) DropVariables();
  if (record.change != SessionChange::kKept) return;
  chain = record.chain;
  ListVariables(record.variables, *this);
}

void SessionState::Begin(Header& header) {
  SessionPlace& place = header.session.value();
  if (place.resets) DropVariables();
  place.script = ++scripts;
  place.expired = std::exchange(expired, false);
  place.follows = chain;
  latest = header.run_id;
  used_at = active_at = header.started_at;
  labels = Union(std::move(labels), header.labels.value_or(std::vector<std::string>()));
  if (!labels.empty()) header.labels = labels;
}

void SessionState::ExpireIfIdle(const SessionLimits& limits, Millis now) {
  if (now - active_at > limits.idle_ms) Expire();
}

void SessionState::Expire() {
  const bool has_lost_some = expired || !chain.run_id.empty();
  DropVariables();
  expired = has_lost_some;
}

void SessionState::DropVariables() {
  chain = {};
  first_script = scripts + 1;
  latest.clear();
  expired = false;
  variables.clear();
  has_unlisted_variables = false;
}

SessionSummary SessionState::Summary(std::string id) const {
  return {.id = std::move(id),
          .name = key.name,
          .scope = key.scope,
          .principal = key.principal,
          .scripts = scripts,
          .used_at = ToTime(used_at)};
}

}  // namespace runsdk::internal
