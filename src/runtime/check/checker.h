#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/os/loop.h"
#include "runsdk/check.h"
#include "runsdk/options.h"

namespace runsdk::internal {

class MemoryBudget;
class Pool;

// A script, and all that it could name if it ran.
struct CheckJob {
  // Valid UTF-8.
  std::string source{};
  // Checks take turns by scope.
  std::string scope{};
  std::shared_ptr<const FunctionSet> functions{};
  // The names of the run's `globals`.
  std::vector<std::string> globals{};
  bool in_session = false;
  // The variables of the session, each with a type that was read from its value.
  std::map<std::string, std::string> variables{};
  // The session has more variables than `variables` lists, so no name is known to be undefined.
  bool has_unlisted_variables = false;
};

struct CheckResult {
  CheckReport report{};
  // The report's one problem is a syntax error.
  bool is_syntax_error = false;
};

// Checks scripts with TypeScript's checker, each in a task of its own. It starts no process before
// the first check. Used only on the loop.
class Checker {
 public:
  // `memory` and `options` must outlive the checker.
  Checker(Loop& loop, MemoryBudget& memory, const RuntimeOptions& options);
  ~Checker();
  Checker(const Checker&) = delete;
  Checker& operator=(const Checker&) = delete;

  // Calls `done` exactly once, from a separate job on the loop. If the checker fails, takes too
  // long or is closed, the report says so in `unchecked`.
  void Check(CheckJob job, std::function<void(CheckResult)> done);

  // Ends the checks under way, and those that come later, as unchecked.
  void Close();
  // Whether every check has called its `done`.
  bool idle() const;

 private:
  class Pending;

  void Finish(Pending& check, CheckResult result);

  Loop& loop_;
  MemoryBudget& memory_;
  const RuntimeOptions& options_;
  std::unique_ptr<Pool> pool_;
  // Declared after the pool, whose tasks they hold.
  std::map<Pending*, std::unique_ptr<Pending>> pending_;
  // How many checks have not called their `done`. A job on the loop may outlive the checker.
  std::shared_ptr<int64_t> unanswered_ = std::make_shared<int64_t>(0);
  bool closed_ = false;
};

}  // namespace runsdk::internal
