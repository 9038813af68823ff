#include "server/notify/inbox.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/text/name_pattern.h"
#include "server/log.h"

namespace runsdk::server {
namespace {

// The limits on the remembered text of one request, and of one snapshot.
constexpr size_t kMaxSearchTextBytes = size_t{64} << 10;
constexpr size_t kMaxSnapshotTextBytes = size_t{32} << 20;

void Tally(PendingCount& count, const Inbox::Entry& entry) {
  ++count.requests;
  count.approvals += entry.mark.approvals;
  count.newest = entry.mark.id;
}

// The text is what a card shows. It has no secrets, since the request has none.
std::string SearchTextOf(const Request& request) {
  std::string text;
  const auto add = [&](std::string_view part) { text.append(part).push_back('\n'); };
  for (const std::string* part :
       {&request.id, &request.run_id, &request.application, &request.scope, &request.principal,
        &request.function, &request.summary, &request.reason})
    add(*part);
  for (const LabelOrigin& origin : request.labels) add(origin.label);
  for (const Value* part : {&request.arguments, &request.details}) {
    if (!part->is_undefined()) add(part->text());
  }
  for (const PlanStep& step : request.plan ? request.plan->steps : std::vector<PlanStep>()) {
    add(step.function);
    add(step.summary);
    add(step.arguments.text());
  }
  return internal::FoldedForSearch(text);
}

std::optional<std::string> WhyUnreadable(const std::function<void()>& read) {
  try {
    read();
    return std::nullopt;
  } catch (const Error& error) {
    if (error.code() != code::kUnknownKey && error.code() != code::kInvalidStore) throw;
    return error.what();
  }
}

// Leaves out the query's words.
bool PassesFilters(const Inbox::Facts& facts, const Inbox::Query& query) {
  if (query.label && std::ranges::count(facts.labels, *query.label) == 0) return false;
  const auto is_asked_for = [&](const std::string& name) {
    return internal::Covers(*query.function, name);
  };
  return (!query.run_id || facts.run_id == query.run_id) &&
         (!query.principal || facts.principal == query.principal) &&
         (!query.function || std::ranges::any_of(facts.functions, is_asked_for));
}

}  // namespace

void Inbox::ForEachOf(const Access& access_scope, const std::vector<std::string>& ids,
                      const std::function<void(Request&)>& visit) {
  static constexpr ptrdiff_t kAtOnce = 200;
  for (auto first = ids.begin(); first != ids.end();) {
    const auto last = first + std::min(kAtOnce, ids.end() - first);
    for (Request& request :
         runtime_.Pending({.scope = access_scope.scope, .ids = std::vector(first, last)}).get())
      visit(request);
    first = last;
  }
}

// Takes the size of the remembered text from `room`.
Inbox::Facts Inbox::FactsOf(const Request& request, size_t& room) {
  Facts facts{.kind = request.kind,
              .run_id = request.run_id,
              .principal = request.principal,
              .functions = {request.function},
              .audience = privacy_.AudienceOf(request)};
  for (const LabelOrigin& origin : request.labels) {
    if (!origin.call) facts.labels.push_back(origin.label);
  }
  if (request.plan) {
    std::set<std::string> functions;
    for (const PlanStep& step : request.plan->steps) functions.insert(step.function);
    facts.functions.insert(facts.functions.end(), functions.begin(), functions.end());
  }
  if (std::string text = SearchTextOf(request);
      text.size() <= std::min(room, kMaxSearchTextBytes)) {
    room -= text.size();
    facts.text = std::move(text);
  }
  return facts;
}

std::shared_ptr<Inbox::Slot> Inbox::SlotOf(const Access& access_scope) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<Slot>& slot = slots_[access_scope.scope];
  if (!slot) slot = std::make_shared<Slot>();
  slot->used_at = Clock::now();
  return slot;
}

std::shared_ptr<const Inbox::Snapshot> Inbox::Refresh(Slot& slot, const Access& access_scope) {
  const std::scoped_lock lock(slot.mutex);
  std::vector<PendingMark> marks = runtime_.PendingMarks(access_scope).get();
  const std::shared_ptr<const Snapshot> last = slot.snapshot;
  if (std::ranges::equal(marks, last->entries, {}, {}, &Entry::mark)) return slot.snapshot;

  std::unordered_map<std::string_view, std::shared_ptr<const Facts>> known;
  for (const Entry& entry : last->entries) known.emplace(entry.mark.id, entry.facts);
  std::vector<std::string> unknown;
  size_t room = kMaxSnapshotTextBytes;
  for (const PendingMark& mark : marks) {
    const auto found = known.find(mark.id);
    if (found == known.end()) {
      unknown.push_back(mark.id);
    } else if (const auto& text = found->second->text) {
      room -= text->size();
    }
  }
  for (const std::string& id : unknown) known.emplace(id, nullptr);
  const auto learn = [&](const Request& request) {
    known.at(request.id) = std::make_shared<const Facts>(FactsOf(request, room));
  };
  // One request that is damaged, or sealed with a key that this server lacks, must not hide the
  // rest.
  if (WhyUnreadable([&] { ForEachOf(access_scope, unknown, learn); })) {
    for (const std::string& id : unknown) {
      if (known.at(id)) continue;
      const auto why = WhyUnreadable([&] { ForEachOf(access_scope, {id}, learn); });
      if (!why) continue;
      Log("the request " + id + " is left out of the inbox: " + *why);
      known.at(id) = std::make_shared<const Facts>(Facts{.is_unreadable = true});
    }
  }

  Snapshot snapshot;
  for (PendingMark& mark : marks) {
    if (std::shared_ptr<const Facts> facts = known.at(mark.id))
      Tally(snapshot.count, snapshot.entries.emplace_back(std::move(mark), std::move(facts)));
  }
  return slot.snapshot = std::make_shared<const Snapshot>(std::move(snapshot));
}

std::shared_ptr<const Inbox::Snapshot> Inbox::Take(const Access& access_scope) {
  const std::shared_ptr<Slot> slot = SlotOf(access_scope);
  const PendingCount count = runtime_.CountPending(access_scope).get();
  if (const std::scoped_lock lock(slot->mutex); slot->snapshot->count == count)
    return slot->snapshot;
  return Refresh(*slot, access_scope);
}

// This also finds a change that left the count as it was, which Take misses.
void Inbox::Poll() {
  using namespace std::chrono_literals;
  const Clock::time_point now = Clock::now();
  std::unique_lock lock(mutex_);
  if (now < polled_at_ + 5s) return;
  polled_at_ = now;
  std::erase_if(slots_, [&](const auto& one) { return one.second->used_at < now - 10min; });
  const auto slots = slots_;
  lock.unlock();
  for (const auto& [scope, slot] : slots) {
    if (!Refresh(*slot, {.scope = scope})->entries.empty()) continue;
    const std::scoped_lock held(mutex_);
    slots_.erase(scope);
  }
}

bool Inbox::Shows(const Identity& who, const Entry& entry) const {
  const Facts& facts = *entry.facts;
  return !facts.is_unreadable && (!facts.audience || privacy_.Shows(who, *facts.audience));
}

void Inbox::KeepWithWords(const Query& query, std::vector<const Entry*>& entries) {
  std::vector<std::string> long_ones;
  for (const Entry* entry : entries) {
    if (!entry->facts->text) long_ones.push_back(entry->mark.id);
  }
  std::set<std::string> matches;
  ForEachOf(query.access, long_ones, [&](const Request& request) {
    if (query.words.Matches(SearchTextOf(request))) matches.insert(request.id);
  });
  std::erase_if(entries, [&](const Entry* entry) {
    const std::optional<std::string>& text = entry->facts->text;
    return text ? !query.words.Matches(*text) : !matches.contains(entry->mark.id);
  });
}

Inbox::Page Inbox::Find(const Identity& who, const Query& query) {
  const std::shared_ptr<const Snapshot> snapshot = Refresh(*SlotOf(query.access), query.access);
  const std::vector<Entry>& all = snapshot->entries;
  const auto place_of = [&](const std::string& id) {
    return std::ranges::find_if(all, [&](const Entry& entry) { return entry.mark.id == id; });
  };
  auto first = query.after.empty() ? all.begin() : place_of(query.after);
  if (!query.after.empty() && first != all.end()) {
    ++first;
  } else if (!query.after.empty()) {
    // That request no longer waits, so the store has to say which one follows it.
    const std::vector<Request> next =
        runtime_.Pending({.scope = query.access.scope, .limit = 1, .after = query.after}).get();
    if (!next.empty()) first = place_of(next[0].id);
  }

  std::vector<const Entry*> matches;
  for (const Entry& entry : all) {
    if (PassesFilters(*entry.facts, query) && Shows(who, entry)) matches.push_back(&entry);
  }
  if (!query.words.empty()) KeepWithWords(query, matches);
  Page page{.total = std::ssize(matches)};
  for (const Entry* entry : matches) {
    if (entry >= std::to_address(first) && std::ssize(page.entries) < query.limit)
      page.entries.push_back(*entry);
  }
  return page;
}

std::vector<Request> Inbox::Load(const Access& access_scope, const std::vector<Entry>& entries) {
  std::vector<std::string> ids;
  ids.reserve(entries.size());
  for (const Entry& entry : entries) ids.push_back(entry.mark.id);
  std::vector<Request> requests;
  ForEachOf(access_scope, ids, [&](Request& request) { requests.push_back(std::move(request)); });
  return requests;
}

PendingCount Inbox::Count(const Identity& who, const Snapshot& snapshot) const {
  const auto is_hidden = [&](const Entry& entry) { return !Shows(who, entry); };
  if (std::ranges::none_of(snapshot.entries, is_hidden)) return snapshot.count;
  PendingCount count;
  for (const Entry& entry : snapshot.entries) {
    if (!is_hidden(entry)) Tally(count, entry);
  }
  return count;
}

PendingCount Inbox::Count(const Identity& who, const Access& access_scope) {
  return Privacy::SeesAll(who) ? runtime_.CountPending(access_scope).get()
                               : Count(who, *Take(access_scope));
}

std::vector<Request> Inbox::Decide(const Identity& who, const std::vector<Decision>& decisions) {
  const Access access_scope{.scope = who.scope};
  if (!Privacy::SeesAll(who)) {
    std::vector<std::string> ids;
    ids.reserve(decisions.size());
    for (const Decision& decision : decisions) ids.push_back(decision.request_id);
    ForEachOf(access_scope, ids, [&](const Request& request) {
      if (!privacy_.Shows(who, request))
        throw Error(code::kUnknownRequest, "there is no request " + request.id + " in this store");
    });
  }
  return runtime_.Decide(decisions, access_scope).get();
}

}  // namespace runsdk::server
