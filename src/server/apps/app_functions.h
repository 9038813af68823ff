#pragma once

#include "server/apps/analyzer.h"
#include "server/apps/fair_queue.h"
#include "server/apps/stored_apps.h"

namespace runsdk::server {

// What is to become the next version of an app.
struct Draft {
  std::string name;
  std::optional<App> live;
  AppFiles files;
  std::string message;
};

// The functions of `apps`, by which every change of an app is made. It must outlive the attempts
// that have them, and the runtime must outlive it.
class AppFunctions {
 public:
  explicit AppFunctions(Runtime& runtime) : apps_(runtime), analyzer_(runtime.hardened()) {}

  FunctionSet Functions();
  AppAnalyzer& analyzer() { return analyzer_; }

 private:
  template <class Params>
  void AddChange(FunctionSet& functions, const std::string& name, const std::string& description,
                 Draft (*draft)(const StoredApps&, const Owner&, const Params&));
  // What `propose` gives becomes the argument that is judged, shown and run.
  template <class Params>
  void CheckBy(HostFunction& function,
               const std::function<Value(const Owner&, const Params&)>& propose);
  Value Propose(Draft draft);
  Value Commit(Call& call, const Value& proposal);
  std::vector<Firing> FiringsOf(const App& app);

  const StoredApps apps_;
  AppAnalyzer analyzer_;
  FairQueue checks_{4};
};

}  // namespace runsdk::server
