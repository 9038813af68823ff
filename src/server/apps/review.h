#pragma once

#include <list>
#include <mutex>
#include <string>
#include <utility>

#include "server/apps/analyzer.h"
#include "server/apps/findings.h"

namespace runsdk::server {

// Finds out whether a version of an app would work, before it goes live. It reads none of the app's
// data and has no effect. Its methods block.
class AppReviewer {
 public:
  AppReviewer(Runtime& runtime, AppAnalyzer& analyzer) : runtime_(runtime), analyzer_(analyzer) {}

  // `files` must have passed CheckFiles and AppAnalyzer::CheckCompiles.
  Findings Review(const AppFiles& files);

 private:
  // The slow part of Review, whose findings are kept in `recent_`.
  Findings ReviewCode(const AppFiles& files);

  Runtime& runtime_;
  AppAnalyzer& analyzer_;
  std::mutex mutex_;
  // The newest findings, by a hash of what they depend on. A change is reviewed when it is
  // proposed, after its approval, and again for the warnings in its result.
  std::list<std::pair<std::string, Findings>> recent_;
};

}  // namespace runsdk::server
