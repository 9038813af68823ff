#include "runtime/oversight/explain.h"

#include <algorithm>
#include <map>

#include "approval/rulebook.h"
#include "base/model/arguments.h"
#include "base/model/decimals.h"
#include "base/os/completion.h"
#include "hostfns/argument_keys.h"

namespace runsdk::internal {
namespace {

// The CallInfo that a function's rule sees for a hypothetical call, outside any run.
class HypotheticalCall final : public CallInfo {
 public:
  HypotheticalCall(const PolicyCall& call, const Rulebook* rules, const std::any& context)
      : call_(call),
        all_roles_(rules != nullptr ? rules->RolesOf(call.principal, call.roles) : call.roles),
        context_(context) {}

  const std::string& run_id() const override { return run_id_; }
  uint32_t index() const override { return 0; }
  const std::string& function() const override { return call_.function; }
  Effect effect() const override { return call_.effect; }
  const std::string& principal() const override { return call_.principal; }
  const std::vector<std::string>& roles() const override { return call_.roles; }
  bool HasRole(const std::string& role) const override {
    return std::ranges::count(all_roles_, role) > 0;
  }
  const std::vector<std::string>& labels() const override { return call_.labels; }
  const std::string& scope() const override { return call_.scope; }
  const Value& metadata() const override { return metadata_; }
  const std::string& time_zone() const override { return time_zone_; }
  const std::any& context() const override { return context_; }
  const ResolvedLimits& limits() const override { return kDefaultLimits; }
  std::string idempotency_key() const override { return ""; }

 private:
  const PolicyCall& call_;
  std::vector<std::string> all_roles_;
  const std::any& context_;
  std::string run_id_;
  Value metadata_;
  std::string time_zone_ = "UTC";
};

// Undoes NameArguments.
Value ListArguments(std::span<const std::string> names, const Value& arguments) {
  static constexpr size_t kMostArguments = 1000;
  if (arguments.kind() != Value::Kind::kObject) return Value::Array();
  std::vector<Value> list;
  for (const auto& [name, value] : arguments.As<std::map<std::string, Value>>()) {
    const auto named = std::ranges::find(names, name);
    const std::optional<size_t> at =
        named != names.end() ? static_cast<size_t>(named - names.begin()) : PositionOf(name);
    if (!at && names.empty()) return Value::Array({arguments});
    if (!at || *at >= kMostArguments)
      throw Error(code::kInvalidOption, "the function has no parameter " + name);
    list.resize(std::max(list.size(), *at + 1));
    list[*at] = value;
  }
  return list;
}

// Runs a check or a rule, and waits for it. Throws if it fails, or drops its callback uncalled.
template <class T, class Step>
T AwaitStep(const Step& step, const CallInfo& call, const Value& args) {
  return FutureOf<T>([&](const auto& done) { step(call, args, done); }).get();
}

// A rule that fails denies, as it does in a run.
Verdict AskOwnRule(const Rule& rule, const CallInfo& call, const Value& args) try {
  auto verdict = AwaitStep<Verdict>(rule.judge(), call, args);
  Judgment::Of(verdict);
  return verdict;
} catch (...) {
  return Verdict::Deny("the function's own rule failed");
}

}  // namespace

Explanation Explain(const Policy& policy, const FunctionSet& functions, PolicyCall call,
                    const std::any& context) {
  const bool has_policy =
      PolicyAccess::Rules(policy) != nullptr || PolicyAccess::Code(policy).judge();
  const auto found = functions.all().find(call.function);
  if (found == functions.all().end()) return policy.Explain(call);

  const HostFunction& function = *found->second;
  const auto names = ParameterNames(function);
  Value args = ListArguments(names, call.arguments);
  // Empty `arguments` may stand for one empty object, which NameArguments cannot show by name.
  if (args == Value::Array() && names.empty() &&
      function.parameters_schema.kind() == Value::Kind::kObject)
    args = Value::Array({Value::Object()});
  const HypotheticalCall imagined(call, PolicyAccess::Rules(policy), context);
  // If the arguments fail the check, they stay as given. The user may have supplied only those that
  // the policy reads.
  auto checked = Result<Value>::Of(
      [&] { return function.check ? AwaitStep<Value>(function.check, imagined, args) : args; });
  if (checked.ok() && checked.value() != args) {
    args = checked.value();
    call.arguments = NameArguments(names, args);
  }
  call.effect = function.effect_of ? function.effect_of(args) : function.options.effect;
  call.arguments = WithDecimalsAsNumbers(call.arguments, DecimalPlaces(function, args));

  Explanation explanation{.verdict = Verdict::Kind::kAllow, .reason = "there is no policy"};
  if (has_policy) {
    explanation = policy.Explain(call);
  } else if (function.options.asks_without_policy) {
    explanation.verdict = Verdict::Kind::kAsk;
    explanation.reason = "the function asks as long as there is no policy";
  }
  if (!function.options.approval.judge() || explanation.verdict == Verdict::Kind::kDeny)
    return explanation;
  const Verdict own = AskOwnRule(function.options.approval, imagined, args);
  if (own.kind > explanation.verdict) {
    explanation.verdict = own.kind;
    explanation.reason = own.reason.empty() ? "the function's own rule says so" : own.reason;
  }
  return explanation;
}

}  // namespace runsdk::internal
