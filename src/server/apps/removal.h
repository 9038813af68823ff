#pragma once

#include <string>
#include <vector>

#include "server/apps/stored_apps.h"

namespace runsdk::server {

// An app that has been removed, while some of its data may still be in the store.
struct RemovedApp {
  std::string id{};
  User owner{};
  std::string name{};
  Time removed_at{};
  // When a server next looks for data of the app.
  Time due_at{};
  // Whether one erasure has got to its end.
  bool is_erased = false;
};
RUNSDK_STRUCT(RemovedApp, id, owner, name, removed_at, due_at, is_erased)

// Removes apps, and erases what they leave behind. Its methods block.
//
// The transaction that removes an app also stores a RemovedApp, so a server finishes the erasure if
// this process dies. The record stays for an hour or more, because a request that found the app
// just before its removal can still write afterwards.
class AppRemovals {
 public:
  explicit AppRemovals(Runtime& runtime)
      : runtime_(runtime), apps_(runtime), removed_(runtime, "apps removed") {}

  // Removes the app, and returns once its data is erased.
  void Remove(const App& app) const;
  // Erases again for the removed apps that are due, at intervals that double. Call it regularly.
  void Poll() const;

 private:
  void Erase(const Record<RemovedApp>& record) const;
  // Erases the app's own runs, and those of `run_ids`.
  void EraseRuns(const App& app, std::vector<std::string> run_ids) const;
  void EraseItems(const App& app) const;
  void RevokeGrants(const App& app) const;
  bool MayHaveRuns(const App& app, Time removed_at) const;
  std::vector<std::string> RunsAboutCode(const RemovedApp& removed) const;

  Runtime& runtime_;
  const StoredApps apps_;
  const Space<RemovedApp> removed_;
};

}  // namespace runsdk::server
