#pragma once

#include <list>
#include <optional>
#include <string>

#include "runtime/services.h"

namespace runsdk::internal {

// Implements Runtime::Watch by polling the journals of stored runs. Used only on the loop.
class Watchers {
 public:
  explicit Watchers(Services& services) : services_(services) {}

  void Add(const std::string& run_id, WatchOptions options, Callback<Outcome> done);
  void Close() { closing_ = true; }
  bool idle() const { return watches_.empty(); }

 private:
  struct Watch {
    RunReads::Reading reading;
    WatchOptions options;
    Callback<Outcome> done;
    std::optional<Timer> timer{};
  };
  using Place = std::list<Watch>::iterator;

  void Look(Place watch);
  void OnLooked(Place watch, Result<std::optional<Outcome>> last);

  Services& services_;
  std::list<Watch> watches_;
  bool closing_ = false;
};

}  // namespace runsdk::internal
