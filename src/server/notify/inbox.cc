#include "server/notify/inbox.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "server/http.h"

namespace runsdk::server {
namespace {

constexpr size_t kMaxSnapshots = 10'000;
constexpr size_t kMaxDecided = 10'000;
constexpr size_t kMaxRequestsSinceSnapshot = 20;

void Tally(PendingCount& count, const Inbox::Snapshot::Entry& entry) {
  ++count.requests;
  count.approvals += entry.approvals;
  count.newest = entry.id;
}

PendingCount CountOf(const std::vector<Inbox::Snapshot::Entry>& entries) {
  PendingCount count;
  for (const Inbox::Snapshot::Entry& entry : entries) Tally(count, entry);
  return count;
}

bool HasPrivate(const std::vector<Inbox::Snapshot::Entry>& entries) {
  return std::ranges::any_of(entries, [](const auto& entry) { return entry.audience.has_value(); });
}

}  // namespace

std::vector<Request> Inbox::Page(const Identity& who, const PendingQuery& query) {
  std::vector<Request> shown;
  ForEachPending(runtime_, query, [&](Request& request) {
    if (privacy_.Shows(who, request)) shown.push_back(std::move(request));
    return std::ssize(shown) != query.limit;
  });
  return shown;
}

std::vector<Request> Inbox::OfRun(const Identity& who, const Access& access_scope,
                                  const std::string& run_id) {
  if (runtime_.Runs({.run_id = run_id, .scope = access_scope.scope}).get().empty()) return {};
  std::vector<Request> requests = runtime_.Get(run_id, access_scope).get().requests;
  std::erase_if(requests, [&](const Request& request) {
    return (request.expires_at && *request.expires_at <= WallTime()) ||
           !privacy_.Shows(who, request);
  });
  return requests;
}

Inbox::Snapshot::Entry Inbox::EntryOf(const Request& request) {
  return {request.id, std::ssize(request.approvals), privacy_.AudienceOf(request)};
}

std::vector<Inbox::Snapshot::Entry> Inbox::Since(RequestCursor& cursor,
                                                 const Access& access_scope) {
  std::vector<Snapshot::Entry> entries;
  cursor.Read(runtime_, access_scope, std::numeric_limits<size_t>::max(),
              [&](const Request& request, bool /*late*/) { entries.push_back(EntryOf(request)); });
  return entries;
}

std::vector<Inbox::Snapshot::Entry> Inbox::ReadAll(const Access& access_scope) {
  std::vector<Snapshot::Entry> entries;
  ForEachPending(runtime_, {.scope = access_scope.scope, .limit = kRequestsAtOnce},
                 [&](const Request& request) {
                   entries.push_back(EntryOf(request));
                   return true;
                 });
  return entries;
}

std::shared_ptr<const Inbox::Snapshot> Inbox::Last(const Access& access_scope) {
  const std::scoped_lock lock(mutex_);
  const auto found = snapshots_.find(access_scope.scope);
  return found == snapshots_.end() ? std::make_shared<const Snapshot>() : found->second;
}

std::vector<Inbox::Snapshot::Entry> Inbox::Remaining(const Snapshot& snapshot) {
  std::vector<Snapshot::Entry> entries;
  const std::scoped_lock lock(mutex_);
  for (Snapshot::Entry entry : snapshot.entries) {
    if (const auto found = decided_.find(entry.id); found != decided_.end()) {
      if (found->second == 0) continue;
      entry.approvals = std::max(entry.approvals, found->second);
    }
    entries.push_back(std::move(entry));
  }
  return entries;
}

std::shared_ptr<const Inbox::Snapshot> Inbox::Take(const Access& access_scope) {
  std::shared_ptr<const Snapshot> last = Last(access_scope);
  const PendingCount count = runtime_.CountPending(access_scope).get();
  if (last->count == count) return last;
  Snapshot snapshot{.count = count, .cursor = last->cursor};
  const std::vector<Snapshot::Entry> added = Since(snapshot.cursor, access_scope);
  // While none is private, the count of the store is that of every user.
  if (!last->entries.empty() || HasPrivate(added)) {
    snapshot.entries = Remaining(*last);
    std::ranges::copy(added, std::back_inserter(snapshot.entries));
    // All have to be read only after another change, such as an expiry or a decision elsewhere.
    const bool had_all = std::ssize(last->entries) == last->count.requests;
    if (!had_all || CountOf(snapshot.entries) != runtime_.CountPending(access_scope).get())
      snapshot.entries = ReadAll(access_scope);
    snapshot.count = CountOf(snapshot.entries);
    if (!HasPrivate(snapshot.entries)) snapshot.entries.clear();
  }
  const std::scoped_lock lock(mutex_);
  if (snapshots_.size() > kMaxSnapshots) snapshots_.clear();
  return snapshots_[access_scope.scope] = std::make_shared<const Snapshot>(std::move(snapshot));
}

PendingCount Inbox::Count(const Identity& who, const Snapshot& snapshot) const {
  if (snapshot.entries.empty()) return snapshot.count;
  PendingCount count;
  for (const Snapshot::Entry& entry : snapshot.entries) {
    if (!entry.audience || privacy_.Shows(who, *entry.audience)) Tally(count, entry);
  }
  return count;
}

PendingCount Inbox::Count(const Identity& who, const Access& access_scope) {
  return Privacy::SeesAll(who) ? runtime_.CountPending(access_scope).get()
                               : Count(who, *Take(access_scope));
}

void Inbox::CheckShown(const Identity& who, const std::vector<Decision>& decisions) {
  if (Privacy::SeesAll(who)) return;
  const auto check = [&](const std::vector<Snapshot::Entry>& entries) {
    for (const Snapshot::Entry& entry : entries) {
      if (entry.audience && std::ranges::count(decisions, entry.id, &Decision::request_id) > 0 &&
          !privacy_.Shows(who, *entry.audience))
        throw Error(code::kUnknownRequest, "there is no request " + entry.id + " in this store");
    }
  };
  // The audience of a request does not change, so an old snapshot serves for the requests in it.
  const Access access_scope{.scope = who.scope};
  const std::shared_ptr<const Snapshot> last = Last(access_scope);
  check(last->entries);
  const auto is_recent = [&](const Decision& decision) {
    return std::ranges::count(last->cursor.recent(), decision.request_id, &SeenRequest::id) > 0;
  };
  if (std::ranges::all_of(decisions, is_recent)) return;
  RequestCursor cursor = last->cursor;
  const std::vector<Snapshot::Entry> added = Since(cursor, access_scope);
  check(added);
  // A new snapshot saves the next decision from reading these requests again.
  if (added.size() > kMaxRequestsSinceSnapshot) Take(access_scope);
}

std::vector<Request> Inbox::Decide(const Identity& who, const std::vector<Decision>& decisions) {
  CheckShown(who, decisions);
  std::vector<Request> requests = runtime_.Decide(decisions, {.scope = who.scope}).get();
  const std::scoped_lock lock(mutex_);
  if (decided_.size() > kMaxDecided) decided_.clear();
  for (const Request& request : requests) decided_[request.id] = std::ssize(request.approvals);
  return requests;
}

}  // namespace runsdk::server
