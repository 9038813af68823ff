#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/text/word_filter.h"
#include "server/auth/privacy.h"

namespace runsdk::server {

// Lists, searches, counts and decides the pending requests, hiding from each user the private
// requests that they may not see. Its methods block.
//
// The store cannot search requests, since they are sealed. But only a request's approvals can
// change, so this class reads each request once, and remembers what a search needs of it.
class Inbox {
 public:
  struct Facts {
    RequestKind kind{};
    std::string run_id{};
    std::string principal{};
    // The request's function, and those of its plan.
    std::vector<std::string> functions{};
    // The labels that the request's run was started with.
    std::vector<std::string> labels{};
    // Not set if everyone in the request's scope may see the request.
    std::optional<Audience> audience{};
    // The text to search. Not set if it is too long to remember.
    std::optional<std::string> text{};
    // The server cannot open the request, so nobody sees it.
    bool is_unreadable = false;
  };

  struct Entry {
    PendingMark mark{};
    std::shared_ptr<const Facts> facts{};
  };

  // The pending requests of one scope, or of all scopes, at one moment.
  struct Snapshot {
    PendingCount count{};
    std::vector<Entry> entries{};
  };

  struct Query {
    Access access{};
    std::optional<std::string> run_id{};
    std::optional<std::string> principal{};
    // A label that the run was started with.
    std::optional<std::string> label{};
    // A function's name, a namespace, or a pattern with `*`.
    std::optional<std::string> function{};
    internal::WordFilter words{""};
    int64_t limit = 0;
    // The id of the last request of the page before.
    std::string after{};
  };

  struct Page {
    // Oldest first.
    std::vector<Entry> entries{};
    // How many requests match, on all pages.
    int64_t total = 0;
  };

  Inbox(Runtime& runtime, Privacy& privacy) : runtime_(runtime), privacy_(privacy) {}

  Page Find(const Identity& who, const Query& query);
  // Returns the requests of these entries, except those that no longer wait.
  std::vector<Request> Load(const Access& access_scope, const std::vector<Entry>& entries);
  PendingCount Count(const Identity& who, const Access& access_scope);
  // Works like Runtime::Decide. Throws UNKNOWN_REQUEST if a request is hidden from `who`.
  std::vector<Request> Decide(const Identity& who, const std::vector<Decision>& decisions);

  // To count for several users, take one snapshot and pass it to Count for each user.
  std::shared_ptr<const Snapshot> Take(const Access& access_scope);
  PendingCount Count(const Identity& who, const Snapshot& snapshot) const;

  // Every few seconds, forgets the requests that no longer wait, as after an erasure.
  void Poll();

 private:
  using Clock = std::chrono::steady_clock;

  // The latest snapshot of a scope.
  struct Slot {
    // Held while the next snapshot is made, so that each request is read once.
    std::mutex mutex;
    std::shared_ptr<const Snapshot> snapshot = std::make_shared<const Snapshot>();
    // Guarded by `mutex_`.
    Clock::time_point used_at;
  };

  std::shared_ptr<Slot> SlotOf(const Access& access_scope);
  std::shared_ptr<const Snapshot> Refresh(Slot& slot, const Access& access_scope);
  // Calls `visit` with those of the requests that still wait, reading a few at a time.
  void ForEachOf(const Access& access_scope, const std::vector<std::string>& ids,
                 const std::function<void(Request&)>& visit);
  Facts FactsOf(const Request& request, size_t& room);
  bool Shows(const Identity& who, const Entry& entry) const;
  void KeepWithWords(const Query& query, std::vector<const Entry*>& entries);

  Runtime& runtime_;
  Privacy& privacy_;
  std::mutex mutex_;
  std::map<std::optional<std::string>, std::shared_ptr<Slot>> slots_;
  Clock::time_point polled_at_;
};

}  // namespace runsdk::server
