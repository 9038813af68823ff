#include "runtime/call_assessor.h"

#include <utility>

#include "base/model/arguments.h"
#include "base/model/decimals.h"
#include "base/model/limits.h"
#include "base/os/completion.h"
#include "hostfns/argument_keys.h"

namespace runsdk::internal {

void CallAssessor::Start() {
  assessment_.continues = job_.continues;
  if (job_.is_judged) {
    assessment_.args = job_.call->facts().checked;
    assessment_.effect = job_.call->effect();
    return services_.loop.Post(
        [self = shared_from_this()] { self->GoOn(&CallAssessor::ApplyRules); });
  }
  services_.invoker.Check(
      job_.call, [self = shared_from_this()](std::variant<Value, Failure> checked) {
        if (const auto* failure = std::get_if<Failure>(&checked))
          return self->job_.done(Assessment{.failure = *failure});
        self->assessment_.args = std::get<Value>(checked);
        if (!self->job_.wanted()) return;
        self->function().effect_of
            ? self->Compute(&CallAssessor::FindEffect, &CallAssessor::TakeEffect)
            : self->ApplyRules();
      });
}

void CallAssessor::TakeEffect() {
  if (assessment_.failure) return job_.done(std::move(assessment_));
  CallFacts facts = job_.call->facts();
  facts.effect = assessment_.effect;
  job_.call = std::make_shared<const CallContext>(services_.loop, std::move(facts));
  ApplyRules();
}

void CallAssessor::ApplyRules() {
  policy_ = services_.policy.Get();
  assessment_.policy = policy_.hash();
  assessment_.version = VersionOf(function());
  assessment_.labels = job_.call->labels();
  if (function().options.asks_without_policy && PolicyAccess::Rules(policy_) == nullptr &&
      !PolicyAccess::Code(policy_).judge())
    assessment_.judgment = {.kind = Verdict::Kind::kAsk};
  // The policy does not judge imports: the application allows a module by offering it.
  if (is_import() || job_.is_judged) policy_ = {};
  if (!job_.stored && PolicyAccess::Rules(policy_) == nullptr) return AskPolicy();
  Compute(&CallAssessor::Weigh, &CallAssessor::AskPolicy);
}

// If the function was renamed after the run started, returns the name that the policy knows.
const std::string& CallAssessor::NameFor(const Rulebook& rules) const {
  const std::string& name = job_.call->function();
  const bool knows_only_former = rules.named.contains(name) && !rules.named.contains(job_.new_name);
  return job_.new_name.empty() || knows_only_former ? name : job_.new_name;
}

void CallAssessor::Weigh() {
  const CallContext& call = *job_.call;
  const SecretPlaces& secrets = SecretsOf(*call.facts().header, call.function());
  const auto names = ParameterNames(function());
  assessment_.decimals = DecimalPlaces(function(), assessment_.args);
  assessment_.arguments = WithExactDecimalsAsNumbers(
      ShownArguments(names, secrets, assessment_.args), assessment_.decimals);
  const Rulebook* rules = PolicyAccess::Rules(policy_);
  if (rules == nullptr) return;
  const bool is_as_shown = secrets.args.empty() && assessment_.decimals.empty();
  const Value exact = is_as_shown ? assessment_.arguments : NameArguments(names, assessment_.args);
  Weighed weighed = rules->Weigh({.function = NameFor(*rules),
                                  .arguments = WithDecimalsAsNumbers(exact, assessment_.decimals),
                                  .effect = call.effect(),
                                  .principal = call.principal(),
                                  .roles = call.roles(),
                                  .scope = call.scope(),
                                  .labels = call.labels()},
                                 false, exact);
  for (const LabelOrigin& origin : call.facts().labels) {
    if (std::ranges::count(weighed.labels, origin.label) > 0)
      weighed.judgment.reason += " (" + TextOf(origin) + ")";
  }
  weighed.judgment.summary = FillSummary(weighed.judgment.summary, assessment_.arguments);
  for (Expense& expense : weighed.expenses)
    expense.over.summary = FillSummary(expense.over.summary, assessment_.arguments);
  assessment_.judgment = std::move(weighed.judgment);
  assessment_.expenses = std::move(weighed.expenses);
}

void CallAssessor::Ask(const Rule& rule, bool own, Step next) {
  if (!rule.judge() || assessment_.judgment.denies() || job_.is_judged) return (this->*next)();
  const auto heard = [self = shared_from_this(), own, next](Result<Verdict> verdict) {
    auto judgment = Result<Judgment>::Of([&] { return Judgment::Of(verdict.value()); });
    judgment.ok() ? self->assessment_.judgment.Add(judgment.value()) : self->Deny(judgment.error());
    if (own) self->assessment_.own = judgment.ok() ? judgment.value().kind : Verdict::Kind::kDeny;
    self->GoOn(next);
  };
  // The callback `heard` keeps the policy and the function alive, and with them `rule`.
  services_.offload.Run(
      job_.call->scope(), assessment_.args,
      [mailbox = services_.loop.mailbox(), &rule, call = job_.call, args = assessment_.args,
       heard] {
        Complete<Verdict>(
            mailbox, [&](const Callback<Verdict>& judged) { rule.judge()(*call, args, judged); },
            heard);
      });
}

void CallAssessor::Identify() {
  if (job_.continues) {
    if (assessment_.judgment.asks()) assessment_.judgment = {.kind = Verdict::Kind::kAllow};
    assessment_.expenses.clear();
    return AskStore();
  }
  const bool may_ask = assessment_.judgment.asks() || !assessment_.expenses.empty() ||
                       job_.call->facts().header->preview;
  may_ask ? Compute(&CallAssessor::TakeDigest, &CallAssessor::AskStore) : AskStore();
}

void CallAssessor::TakeDigest() {
  assessment_.digest = CallDigest(job_.call->function(), assessment_.args);
}

void CallAssessor::AskStore() {
  if (assessment_.judgment.denies()) return job_.done(std::move(assessment_));
  if (!job_.stored) return Simulate();
  const Header& header = *job_.call->facts().header;
  const bool wants_grant =
      !job_.approved && !job_.continues && (assessment_.judgment.asks() || header.preview);
  // The intent of a write checks for revocations anyway. If the store has nothing else to say about
  // the call, asking first would only cost a round trip.
  const bool is_plain_write = job_.call->effect() != Effect::kRead &&
                              assessment_.judgment.allows() && assessment_.expenses.empty() &&
                              job_.deciders.empty() && !header.preview && !job_.holds_intents;
  if (is_plain_write && !services_.stored().revocations.MightRevoke(job_.caller)) return Simulate();
  services_.ShareStore(
      services_.stored().conditions.Consult(job_.caller, assessment_, job_.deciders, wants_grant),
      [self = shared_from_this()](Result<Assessment> assessment) {
        if (!assessment.ok()) return self->job_.done(assessment.error());
        self->assessment_ = std::move(assessment.value());
        self->GoOn(&CallAssessor::Simulate);
      });
}

void CallAssessor::Simulate() {
  const Simulator::Step& step = function().options.simulate.step();
  const bool surely_real = job_.call->effect() == Effect::kRead && assessment_.judgment.allows() &&
                           assessment_.expenses.empty();
  if (!job_.previewing || !step || surely_real || assessment_.judgment.denies())
    return job_.done(std::move(assessment_));
  const auto simulated = [self = shared_from_this()](Result<Value> result) {
    const CallContext& call = *self->job_.call;
    Assessment& assessment = self->assessment_;
    if (result.ok()) assessment.simulated = result.value();
    assessment.failure = result.ok() ? CheckFits(result.value(), call.limits(),
                                                 "the simulated result of " + call.function())
                                     : FailureForScript(result.error(), call.function());
    self->job_.done(std::move(assessment));
  };
  services_.offload.Run(
      job_.call->scope(), assessment_.args,
      [mailbox = services_.loop.mailbox(), &step, call = job_.call, args = assessment_.args,
       simulated] {
        Complete<Value>(
            mailbox, [&](const Callback<Value>& done) { step(*call, args, done); }, simulated);
      });
}

void CallAssessor::Compute(Step work, Step next) {
  const auto attempt = [self = shared_from_this(), work] {
    try {
      ((*self).*work)();
    } catch (...) {
      self->Deny(std::current_exception());
    }
  };
  if (!Offload::IsHeavy(assessment_.args)) {
    attempt();
    return (this->*next)();
  }
  services_.offload.Run(
      job_.call->scope(), assessment_.args,
      [self = shared_from_this(), mailbox = services_.loop.mailbox(), attempt, next] {
        attempt();
        mailbox->Post([self, next] { self->GoOn(next); });
      });
}

void CallAssessor::GoOn(Step next) {
  if (job_.wanted()) (this->*next)();
}

void CallAssessor::Deny(const std::exception_ptr& error) {
  assessment_.judgment = {};
  assessment_.failure = {
      .code = code::kPolicyDenied,
      .message = job_.call->function() + " was denied, since a rule for it failed",
      .cause = error};
}

}  // namespace runsdk::internal
