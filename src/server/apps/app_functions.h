#pragma once

#include "server/apps/analyzer.h"
#include "server/apps/stored_apps.h"
#include "server/threads.h"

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
  explicit AppFunctions(Runtime& runtime) : apps_(runtime), inspector_(runtime.hardened()) {}

  FunctionSet Functions();
  Inspector& inspector() { return inspector_; }

 private:
  template <class Wish>
  void AddChange(FunctionSet& functions, const std::string& name, const std::string& description,
                 Draft (*draft)(const StoredApps&, const Owner&, const Wish&));
  // What `propose` gives becomes the argument that is judged, shown and run.
  template <class Wish>
  void CheckBy(HostFunction& function,
               const std::function<Value(const Owner&, const Wish&)>& propose);
  Value Propose(Draft draft);
  Value Carry(Call& call, const Value& proposal);
  std::vector<Firing> FiringsOf(const App& app);

  const StoredApps apps_;
  Inspector inspector_;
  FairWorkers checks_{4};
};

}  // namespace runsdk::server
