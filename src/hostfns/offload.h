#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <system_error>

#include "base/os/thread_pool.h"
#include "runsdk/value.h"

namespace runsdk::internal {

// Keeps the conversion of large arguments off the loop, where it would hold up every run, lease
// and limit. Small ones are not worth the hop. Its destructor waits for its jobs.
class Offload {
 public:
  void Run(const std::string& scope, const Value& args, const std::function<void()>& job) {
    try {
      if (IsHeavy(args)) return threads_.Submit(scope, job);
    } catch (const std::system_error&) {
      // There is no thread to be had, and late is better than never.
      return job();
    }
    job();
  }

  // Shared parts and holes can make a short text stand for a great deal.
  static bool IsHeavy(const Value& args) {
    const std::string_view text = args.text();
    return text.size() > 16384 || text.find(R"({"$runsdk":"graph")") != std::string_view::npos ||
           text.find(R"({"$runsdk":"sparse")") != std::string_view::npos;
  }

 private:
  ThreadPool threads_{4};
};

}  // namespace runsdk::internal
