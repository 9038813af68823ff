#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <utility>

#include "runsdk/function.h"

namespace runsdk::bridge {

// The functions of the APIs that were loaded last. A binding describes its capabilities anew for
// each run that has them among its own functions, and a large spec must not be read each time.
class LoadedApis {
 public:
  // `key` identifies the binding's object and the name that it has.
  FunctionSet Get(const std::string& key, const std::function<FunctionSet()>& load) {
    static constexpr size_t kMostKept = 16;
    std::unique_lock lock(mutex_);
    for (const auto& [known, functions] : kept_) {
      if (known == key) return functions;
    }
    lock.unlock();
    FunctionSet functions = load();
    lock.lock();
    kept_.emplace_front(key, functions);
    if (kept_.size() > kMostKept) kept_.pop_back();
    return functions;
  }

 private:
  std::mutex mutex_;
  std::deque<std::pair<std::string, FunctionSet>> kept_;
};

}  // namespace runsdk::bridge
