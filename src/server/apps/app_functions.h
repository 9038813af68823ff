#pragma once

#include "server/apps/analyzer.h"
#include "server/apps/diagnosis.h"
#include "server/apps/fair_queue.h"
#include "server/apps/removal.h"
#include "server/apps/review.h"
#include "server/apps/stored_apps.h"

namespace runsdk::server {

// The proposed next version of an app.
struct Draft {
  std::string name;
  std::optional<App> live;
  AppFiles files;
  std::string message;
  // Whether the files are those of a stored version. The faults of such files are only warnings,
  // since the files have been live before, and whoever wants them cannot mend them first.
  bool is_stored = false;
};

// Provides the `apps` host functions, through which every change of an app is made. This object
// must outlive the attempts that use the functions, and the runtime must outlive this object.
class AppFunctions {
 public:
  explicit AppFunctions(Runtime& runtime)
      : apps_(runtime),
        analyzer_(runtime.hardened()),
        diagnosis_(runtime),
        reviewer_(runtime, analyzer_),
        removals_(runtime) {}

  // With `in_session`, the functions have the label kSessionAppsLabel. Other runs do without the
  // label, because gaining a label would end the cover of their grants.
  FunctionSet Functions(bool in_session = false);
  const AppRemovals& removals() const { return removals_; }
  AppAnalyzer& analyzer() { return analyzer_; }
  AppDiagnosis& diagnosis() { return diagnosis_; }

 private:
  template <class Params>
  void AddChange(FunctionSet& functions, const std::string& name, const std::string& description,
                 Draft (*draft)(const StoredApps&, const User&, const Params&));
  // Makes `propose` the function's check. Its result replaces the script's argument, so it is what
  // the policy judges, what a person sees, and what the function runs with.
  template <class Params>
  void CheckBy(HostFunction& function,
               const std::function<Value(const User&, const Params&)>& propose);
  Value Propose(Draft draft);
  Value Commit(Call& call, const Value& proposal);
  std::vector<Firing> FiringsOf(const App& app);

  const StoredApps apps_;
  AppAnalyzer analyzer_;
  AppDiagnosis diagnosis_;
  AppReviewer reviewer_;
  const AppRemovals removals_;
  FairQueue checks_{4};
};

}  // namespace runsdk::server
