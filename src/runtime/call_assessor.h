#pragma once

#include <functional>
#include <memory>

#include "approval/rulebook.h"
#include "runtime/services.h"

namespace runsdk::internal {

// Gathers everything that the gate needs to know about one call:
//
//   check -> effect -> the policy's rules and code -> the function's rule -> store -> simulation
//
// It stops at the first denial. Start it on the loop. It calls `done` later, also on the loop.
class CallAssessor : public std::enable_shared_from_this<CallAssessor> {
 public:
  struct Job {
    std::shared_ptr<const CallContext> call;
    bool stored = false;
    // The intent of a write may never reach the store: see QuickRun.
    bool holds_intents = false;
    bool previewing = false;
    // The call already has an approval, so no grant is looked up.
    bool approved = false;
    // The people whose decisions the call relies on, to be checked for revocation.
    std::vector<std::string> deciders{};
    // See RunFunction::new_name.
    std::string new_name{};
    Caller caller{};
    // For a call that continues an iterator: the authority by which the iterator was started. The
    // rules may deny such a call, but it asks nobody and costs no budget.
    std::optional<Authority> continues{};
    // The iterator is open, and the current policy has judged it. Only a revocation can stop it.
    bool is_judged = false;
    // Once this returns false, the assessor does nothing more, since the services may be gone.
    std::function<bool()> wanted;
    // Receives an error only if the store failed.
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
  // Runs `work` and then `next`. If the arguments are large, `work` runs off the loop.
  void Compute(Step work, Step next);
  void GoOn(Step next);
  void Deny(const std::exception_ptr& error);

  Services& services_;
  Job job_;
  Policy policy_;
  Assessment assessment_{.judgment = {.kind = Verdict::Kind::kAllow}};
};

}  // namespace runsdk::internal
