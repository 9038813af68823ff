#include "runtime/call_assessor.h"

#include <utility>

#include "base/model/arguments.h"
#include "base/model/decimals.h"
#include "base/model/limits.h"
#include "base/os/completion.h"
#include "hostfns/argument_keys.h"

namespace runsdk::internal {

void Screening::Start() {
  services_.invoker.Check(
      job_.call, [self = shared_from_this()](std::variant<Value, Failure> checked) {
        if (const auto* failure = std::get_if<Failure>(&checked))
          return self->job_.done(Screened{.failure = *failure});
        self->screened_.args = std::get<Value>(checked);
        if (!self->job_.wanted()) return;
        self->function().effect_of ? self->Compute(&Screening::FindEffect, &Screening::TakeEffect)
                                   : self->ApplyRules();
      });
}

void Screening::TakeEffect() {
  if (screened_.failure) return job_.done(std::move(screened_));
  CallFacts facts = job_.call->facts();
  facts.effect = screened_.effect;
  job_.call = std::make_shared<const CallContext>(services_.loop, std::move(facts));
  ApplyRules();
}

void Screening::ApplyRules() {
  policy_ = services_.policy.Get();
  screened_.policy = policy_.hash();
  screened_.version = VersionOf(function());
  screened_.labels = job_.call->labels();
  if (function().options.asks_without_policy && PolicyAccess::Rules(policy_) == nullptr &&
      !PolicyAccess::Code(policy_).judge())
    screened_.judgment = {.kind = Verdict::Kind::kAsk};
  // To offer a module is to allow it.
  if (is_import()) policy_ = {};
  if (!job_.stored && PolicyAccess::Rules(policy_) == nullptr) return AskPolicy();
  Compute(&Screening::Weigh, &Screening::AskPolicy);
}

// A run from before a function was renamed is judged by the name that the policy knows.
const std::string& Screening::NameFor(const Rulebook& rules) const {
  const std::string& name = job_.call->function();
  const bool knows_only_former = rules.named.contains(name) && !rules.named.contains(job_.new_name);
  return job_.new_name.empty() || knows_only_former ? name : job_.new_name;
}

void Screening::Weigh() {
  const CallContext& call = *job_.call;
  const SecretPlaces& secrets = SecretsOf(*call.facts().header, call.function());
  const auto names = ParameterNames(function());
  screened_.decimals = DecimalPlaces(function(), screened_.args);
  screened_.arguments = WithExactDecimalsAsNumbers(ShownArguments(names, secrets, screened_.args),
                                                   screened_.decimals);
  const Rulebook* rules = PolicyAccess::Rules(policy_);
  if (rules == nullptr) return;
  const bool is_as_shown = secrets.args.empty() && screened_.decimals.empty();
  const Value exact = is_as_shown ? screened_.arguments : NameArguments(names, screened_.args);
  Weighed weighed = rules->Weigh({.function = NameFor(*rules),
                                  .arguments = WithDecimalsAsNumbers(exact, screened_.decimals),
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
  weighed.judgment.summary = FillSummary(weighed.judgment.summary, screened_.arguments);
  for (Expense& expense : weighed.expenses)
    expense.over.summary = FillSummary(expense.over.summary, screened_.arguments);
  screened_.judgment = std::move(weighed.judgment);
  screened_.expenses = std::move(weighed.expenses);
}

void Screening::Ask(const Rule& rule, bool own, Step next) {
  if (!rule.judge() || screened_.judgment.denies()) return (this->*next)();
  const auto heard = [self = shared_from_this(), own, next](Result<Verdict> verdict) {
    auto judgment = Result<Judgment>::Of([&] { return Judgment::Of(verdict.value()); });
    judgment.ok() ? self->screened_.judgment.Add(judgment.value()) : self->Deny(judgment.error());
    if (own) self->screened_.own = judgment.ok() ? judgment.value().kind : Verdict::Kind::kDeny;
    self->GoOn(next);
  };
  // `heard` keeps the policy and the function, and with them the rule, alive.
  services_.offload.Run(screened_.args, [mailbox = services_.loop.mailbox(), &rule,
                                         call = job_.call, args = screened_.args, heard] {
    Complete<Verdict>(
        mailbox, [&](const Callback<Verdict>& judged) { rule.judge()(*call, args, judged); },
        heard);
  });
}

void Screening::Identify() {
  const bool may_ask = screened_.judgment.asks() || !screened_.expenses.empty() ||
                       job_.call->facts().header->preview;
  may_ask ? Compute(&Screening::TakeDigest, &Screening::AskStore) : AskStore();
}

void Screening::TakeDigest() {
  screened_.digest = CallDigest(job_.call->function(), screened_.args);
}

void Screening::AskStore() {
  if (screened_.judgment.denies()) return job_.done(std::move(screened_));
  if (!job_.stored) return Simulate();
  const Header& header = *job_.call->facts().header;
  const bool wants_grant = !job_.approved && (screened_.judgment.asks() || header.preview);
  Caller caller = CallerOf(header, job_.call->function());
  caller.other_names = function().former_names;
  if (!job_.new_name.empty()) caller.other_names.push_back(job_.new_name);
  services_.ShareStore<Screened>(
      Store::Mode::kRead,
      [caller, screened = screened_, deciders = job_.deciders, wants_grant](Stored& stored) {
        return stored.clearing.Consult(caller, screened, deciders, wants_grant);
      },
      [self = shared_from_this()](Result<Screened> screened) {
        if (!screened.ok()) return self->job_.done(screened.error());
        self->screened_ = std::move(screened.value());
        self->GoOn(&Screening::Simulate);
      });
}

void Screening::Simulate() {
  const Simulator::Step& step = function().options.simulate.step();
  const bool surely_real = job_.call->effect() == Effect::kRead && screened_.judgment.allows() &&
                           screened_.expenses.empty();
  if (!job_.previewing || !step || surely_real || screened_.judgment.denies())
    return job_.done(std::move(screened_));
  const auto simulated = [self = shared_from_this()](Result<Value> result) {
    const CallContext& call = *self->job_.call;
    Screened& screened = self->screened_;
    if (result.ok()) screened.simulated = result.value();
    screened.failure = result.ok() ? CheckFits(result.value(), call.limits(),
                                               "the simulated result of " + call.function())
                                   : FailureForScript(result.error(), call.function());
    self->job_.done(std::move(screened));
  };
  services_.offload.Run(screened_.args, [mailbox = services_.loop.mailbox(), &step,
                                         call = job_.call, args = screened_.args, simulated] {
    Complete<Value>(
        mailbox, [&](const Callback<Value>& done) { step(*call, args, done); }, simulated);
  });
}

void Screening::Compute(Step work, Step next) {
  const auto attempt = [self = shared_from_this(), work] {
    try {
      ((*self).*work)();
    } catch (...) {
      self->Deny(std::current_exception());
    }
  };
  if (!Offload::IsHeavy(screened_.args)) {
    attempt();
    return (this->*next)();
  }
  services_.offload.Run(screened_.args, [self = shared_from_this(),
                                         mailbox = services_.loop.mailbox(), attempt, next] {
    attempt();
    mailbox->Post([self, next] { self->GoOn(next); });
  });
}

void Screening::GoOn(Step next) {
  if (job_.wanted()) (this->*next)();
}

void Screening::Deny(const std::exception_ptr& error) {
  screened_.judgment = {};
  screened_.failure = {.code = code::kPolicyDenied,
                       .message = job_.call->function() + " was denied, since a rule for it failed",
                       .cause = error};
}

}  // namespace runsdk::internal
