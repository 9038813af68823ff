#include "server/notify/inbox.h"

#include <algorithm>
#include <utility>

#include "server/http.h"

namespace runsdk::server {
namespace {

constexpr int64_t kRequestsAtOnce = 200;
constexpr size_t kMaxCensuses = 10'000;
constexpr size_t kMaxDecided = 10'000;
constexpr size_t kMaxRequestsSinceCensus = 20;

void Tally(PendingCount& count, const Inbox::Census::Entry& entry) {
  ++count.requests;
  count.approvals += entry.approvals;
  count.newest = entry.id;
}

PendingCount CountOf(const std::vector<Inbox::Census::Entry>& entries) {
  PendingCount count;
  for (const Inbox::Census::Entry& entry : entries) Tally(count, entry);
  return count;
}

bool HasPrivate(const std::vector<Inbox::Census::Entry>& entries) {
  return std::ranges::any_of(entries, [](const auto& entry) { return entry.audience.has_value(); });
}

}  // namespace

std::vector<Request> PendingAfter(Runtime& runtime, PendingQuery query) {
  try {
    return runtime.Pending(query).get();
  } catch (const Error& error) {
    if (error.code() != code::kUnknownRequest) throw;
    query.after.clear();
    return runtime.Pending(query).get();
  }
}

void Inbox::ForEach(PendingQuery query, const std::function<bool(Request&)>& visit) {
  for (;; query.limit = kRequestsAtOnce) {
    std::vector<Request> page = runtime_.Pending(query).get();
    for (Request& request : page) {
      query.after = request.id;
      if (!visit(request)) return;
    }
    if (std::ssize(page) != query.limit) return;
  }
}

std::vector<Request> Inbox::Page(const Identity& who, const PendingQuery& query) {
  std::vector<Request> shown;
  ForEach(query, [&](Request& request) {
    if (privacy_.Shows(who, request)) shown.push_back(std::move(request));
    return std::ssize(shown) != query.limit;
  });
  return shown;
}

std::vector<Request> Inbox::OfRun(const Identity& who, const Access& reach,
                                  const std::string& run_id) {
  if (runtime_.Runs({.run_id = run_id, .scope = reach.scope}).get().empty()) return {};
  std::vector<Request> requests = runtime_.Get(run_id, reach).get().requests;
  std::erase_if(requests, [&](const Request& request) {
    return (request.expires_at && *request.expires_at <= Now()) || !privacy_.Shows(who, request);
  });
  return requests;
}

std::vector<Inbox::Census::Entry> Inbox::Read(const Access& reach, const std::string& after) {
  std::vector<Census::Entry> entries;
  ForEach({.scope = reach.scope, .limit = kRequestsAtOnce, .after = after},
          [&](const Request& request) {
            entries.push_back(
                {request.id, std::ssize(request.approvals), privacy_.AudienceOf(request)});
            return true;
          });
  return entries;
}

std::optional<std::vector<Inbox::Census::Entry>> Inbox::Since(const Census& census,
                                                              const Access& reach) {
  try {
    return Read(reach, census.count.newest);
  } catch (const Error& error) {
    if (error.code() != code::kUnknownRequest) throw;
    return std::nullopt;
  }
}

std::shared_ptr<const Inbox::Census> Inbox::Last(const Access& reach) {
  const std::scoped_lock lock(mutex_);
  const auto found = censuses_.find(reach.scope);
  return found == censuses_.end() ? std::make_shared<const Census>() : found->second;
}

std::vector<Inbox::Census::Entry> Inbox::Remaining(const Census& census) {
  std::vector<Census::Entry> entries;
  const std::scoped_lock lock(mutex_);
  for (Census::Entry entry : census.entries) {
    if (const auto found = decided_.find(entry.id); found != decided_.end()) {
      if (found->second == 0) continue;
      entry.approvals = std::max(entry.approvals, found->second);
    }
    entries.push_back(std::move(entry));
  }
  return entries;
}

std::shared_ptr<const Inbox::Census> Inbox::Take(const Access& reach) {
  std::shared_ptr<const Census> last = Last(reach);
  Census census{.count = runtime_.CountPending(reach).get()};
  if (last->count == census.count) return last;
  const auto added = Since(*last, reach);
  // While none is private, the count of the store is that of every user.
  if (!added || !last->entries.empty() || HasPrivate(*added)) {
    census.entries = Remaining(*last);
    if (added) std::ranges::copy(*added, std::back_inserter(census.entries));
    // All have to be read only after another change, such as an expiry or a decision elsewhere.
    const bool had_all = std::ssize(last->entries) == last->count.requests;
    if (!added || !had_all || CountOf(census.entries) != runtime_.CountPending(reach).get())
      census.entries = Read(reach, "");
    census.count = CountOf(census.entries);
    if (!HasPrivate(census.entries)) census.entries.clear();
  }
  const std::scoped_lock lock(mutex_);
  if (censuses_.size() > kMaxCensuses) censuses_.clear();
  return censuses_[reach.scope] = std::make_shared<const Census>(std::move(census));
}

PendingCount Inbox::Count(const Identity& who, const Census& census) const {
  if (census.entries.empty()) return census.count;
  PendingCount count;
  for (const Census::Entry& entry : census.entries) {
    if (!entry.audience || privacy_.Shows(who, *entry.audience)) Tally(count, entry);
  }
  return count;
}

PendingCount Inbox::Count(const Identity& who, const Access& reach) {
  return Privacy::SeesAll(who) ? runtime_.CountPending(reach).get() : Count(who, *Take(reach));
}

void Inbox::CheckShown(const Identity& who, const std::vector<Decision>& decisions) {
  if (Privacy::SeesAll(who)) return;
  const auto check = [&](const std::vector<Census::Entry>& entries) {
    for (const Census::Entry& entry : entries) {
      if (entry.audience && std::ranges::count(decisions, entry.id, &Decision::request_id) > 0 &&
          !privacy_.Shows(who, *entry.audience))
        throw Error(code::kUnknownRequest, "there is no request " + entry.id + " in this store");
    }
  };
  // The audience of a request does not change, so an old census serves for the requests in it.
  const Access reach{.scope = who.scope};
  const std::shared_ptr<const Census> last = Last(reach);
  const auto added = Since(*last, reach);
  if (!added || added->size() > kMaxRequestsSinceCensus) return check(Take(reach)->entries);
  check(last->entries);
  check(*added);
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
