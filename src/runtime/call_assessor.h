#pragma once

#include <functional>
#include <memory>

#include "approval/rulebook.h"
#include "runtime/services.h"

namespace runsdk::internal {

// Finds out all that the gate needs to know of one call:
//
//   check -> effect -> the policy's rules and code -> the function's rule -> store -> simulation
//
// The first denial ends it. It is started on the loop, and calls back there, later.
class CallAssessor : public std::enable_shared_from_this<CallAssessor> {
 public:
  struct Job {
    std::shared_ptr<const CallContext> call;
    bool stored = false;
    bool previewing = false;
    // It has an approval already, and so no use for a grant.
    bool approved = false;
    // The people whose decisions it rests on.
    std::vector<std::string> deciders{};
    // As in RunFunction.
    std::string new_name{};
    Caller caller{};
    // Once this is false, nothing more is done, and the services may be gone.
    std::function<bool()> wanted;
    // An error is the store's.
    Callback<Assessment> done;
  };

  CallAssessor(Services& services, Job job) : services_(services), job_(std::move(job)) {}

  void Start();

 private:
  using Step = void (CallAssessor::*)();

  const HostFunction& function() const { return *job_.call->facts().function; }
  bool is_import() const { return job_.call->function() == kImportFunction; }

  void TakeEffect();
  void ApplyRules();
  void AskPolicy() { Ask(PolicyAccess::Code(policy_), false, &CallAssessor::AskFunction); }
  void AskFunction() { Ask(function().options.approval, true, &CallAssessor::Identify); }
  void Identify();
  void AskStore();
  void Simulate();

  void FindEffect() { assessment_.effect = function().effect_of(assessment_.args); }
  const std::string& NameFor(const Rulebook& rules) const;
  void Weigh();
  void TakeDigest();
  void Ask(const Rule& rule, bool own, Step next);
  // `work` takes time by the size of the arguments.
  void Compute(Step work, Step next);
  void GoOn(Step next);
  void Deny(const std::exception_ptr& error);

  Services& services_;
  Job job_;
  Policy policy_;
  Assessment assessment_{.judgment = {.kind = Verdict::Kind::kAllow}};
};

}  // namespace runsdk::internal
