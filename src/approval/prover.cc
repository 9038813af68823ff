#include "approval/prover.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "approval/formula.h"
#include "approval/z3.h"

namespace runsdk::internal {
namespace {

using Kind = Verdict::Kind;
using Arguments = std::map<std::string, Scalar>;

// Whoever meets `ours` meets `theirs`.
bool Implies(const Approvers& ours, const Approvers& theirs) {
  const auto is_theirs = [&](const std::string& role) {
    return std::ranges::count(theirs.roles, role) > 0;
  };
  return ours.count >= theirs.count && (ours.not_self || !theirs.not_self) &&
         (theirs.roles.empty() ||
          (!ours.roles.empty() && std::ranges::all_of(ours.roles, is_theirs)));
}

bool IsAsStrict(const Judgment& ours, const Judgment& theirs) {
  if (ours.kind != theirs.kind || !ours.asks()) return ours.kind >= theirs.kind;
  return (ours.human_only || !theirs.human_only) &&
         std::ranges::all_of(theirs.approvers, [&](const Approvers& demand) {
           return std::ranges::any_of(ours.approvers,
                                      [&](const Approvers& own) { return Implies(own, demand); });
         });
}

Value Nest(const Arguments& arguments) {
  std::map<std::string, Arguments> inner;
  ValueWriter out;
  out.BeginObject();
  for (const auto& [path, scalar] : arguments) {
    const size_t dot = path.find('.');
    if (dot != std::string::npos) {
      inner[path.substr(0, dot)][path.substr(dot + 1)] = scalar;
    } else if (const auto* number = std::get_if<double>(&scalar)) {
      out.Member(path, *number);
    } else if (const auto* text = std::get_if<std::string>(&scalar)) {
      out.Member(path, *text);
    } else {
      out.Member(path, std::get<bool>(scalar));
    }
  }
  for (const auto& [key, members] : inner) out.Member(key, Nest(members));
  return out.EndObject().Finish();
}

PolicyCall CallOf(Formula::Model model) {
  model.call.arguments = Nest(model.arguments);
  return model.call;
}

// Z3 likes 100.00000000000001 and control characters. This keeps each plainer choice that still
// shows.
void Simplify(Formula::Model& model, const std::function<bool()>& shows) {
  const auto prefer = [&]<class T>(T& part, std::initializer_list<T> choices) {
    for (const T& choice : choices) {
      const T before = std::exchange(part, choice);
      if (shows()) return;
      part = before;
    }
  };
  const auto readable = [](std::string text) {
    std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, 'x');
    return text;
  };
  PolicyCall& call = model.call;
  prefer(call.function, {std::string("any.function"),
                         call.function.substr(0, call.function.rfind('.') + 1) + "anything",
                         readable(call.function)});
  for (std::string* name : {&call.principal, &call.scope})
    prefer(*name, {std::string(), readable(*name)});
  prefer(call.effect, {Effect::kWrite});
  prefer(call.roles, {std::vector<std::string>()});
  prefer(call.labels, {std::vector<std::string>()});
  for (const auto& [path, scalar] : Arguments(model.arguments)) {
    if (const auto* number = std::get_if<double>(&scalar))
      prefer(model.arguments[path],
             {Scalar(1.0), Scalar(std::ceil(*number) + 0.0), Scalar(std::floor(*number))});
    if (const auto* text = std::get_if<std::string>(&scalar))
      prefer(model.arguments[path], {Scalar(readable(*text))});
    Arguments without = model.arguments;
    without.erase(path);
    prefer(model.arguments, {without});
  }
}

class Prover {
 public:
  Prover(const Rulebook& policy, const Rulebook& boundary, std::stop_token stop)
      : policy_(policy),
        boundary_(boundary),
        stop_(std::move(stop)),
        verdict_(formula_.VerdictOf(policy)) {}

  std::optional<PolicyCheck> FindCall() {
    std::vector<Term> ways{"(< " + verdict_ + " " + formula_.VerdictOf(boundary_) + ")"};
    for (const PolicyRule& theirs : boundary_.rules) {
      if (!theirs.judgment.asks() || !theirs.judgment.human_only) continue;
      std::vector<Term> matched;
      for (const PolicyRule& ours : policy_.rules) {
        if (IsAsStrict(ours.judgment, theirs.judgment))
          matched.push_back(formula_.Applies(policy_, ours));
      }
      ways.push_back(
          AllOf({LetsThrough(), formula_.Applies(boundary_, theirs), Not(AnyOf(matched))}));
    }
    // The formula does not say which fields a text has, so it gives no real call that has both.
    const std::vector<Term> both = formula_.BodyAsTextAndFields();
    const auto values =
        Solve(formula_.Problem(AllOf({AnyOf(ways), Not(AnyOf(both))})), formula_.Unknowns(), stop_);
    if (!values && !both.empty() && Solve(formula_.Problem(AnyOf(ways)), {}, stop_))
      throw Error(code::kProverFailed,
                  "the rules match `body` both as text and by its fields, so nothing is proven");
    if (!values) return std::nullopt;
    Formula::Model model = formula_.Read(*values);
    const auto escapes = [&] {
      const PolicyCall call = CallOf(model);
      return !IsAsStrict(policy_.Weigh(call).judgment, boundary_.Weigh(call).judgment);
    };
    if (!escapes())
      throw Error(code::kProverFailed, "z3 gave a call that does not escape, so nothing is proven");
    Simplify(model, escapes);
    return PolicyCheck{.reason = Contrast(CallOf(model)), .call = CallOf(model)};
  }

  // Two budgets that each count a part would allow twice as much, so one must count it all.
  std::optional<PolicyCheck> FindBudget() {
    for (const Budget& theirs : boundary_.budgets) {
      const auto covers = [&](const Term& counted) {
        const Term goal =
            AllOf({LetsThrough(), formula_.Applies(boundary_, theirs.rule), Not(counted)});
        return !Solve(formula_.Problem(goal), {}, stop_);
      };
      const auto stands_for_it = [&](const Budget& ours) {
        return IsAsTight(ours, theirs) && covers(formula_.Applies(policy_, ours.rule));
      };
      if (std::ranges::any_of(policy_.budgets, stands_for_it) || covers("false")) continue;
      return PolicyCheck{
          .reason = "the boundary has the budget \"" + theirs.rule.name +
                    "\", and no one budget of the policy counts the same calls as tightly"};
    }
    return std::nullopt;
  }

  // Where the boundary says who has a role, the policy may not make more approvers of it.
  std::optional<PolicyCheck> FindApprover() {
    std::vector<std::string> roles;
    const auto note = [&](const PolicyRule& rule) {
      for (const Approvers& some : rule.judgment.approvers)
        roles.insert(roles.end(), some.roles.begin(), some.roles.end());
    };
    std::ranges::for_each(boundary_.rules, note);
    std::ranges::for_each(boundary_.budgets, note, &Budget::rule);
    for (const auto& [role, members] : policy_.roles) {
      const auto theirs = boundary_.roles.find(role);
      if (theirs == boundary_.roles.end() || std::ranges::count(roles, role) == 0) continue;
      for (const std::string& member : members) {
        if (std::ranges::none_of(theirs->second,
                                 [&](const auto& one) { return MatchesPattern(one, member); }))
          return PolicyCheck{.reason = "the policy lets \"" + member + "\" approve as \"" + role +
                                       "\", and the boundary does not"};
      }
    }
    return std::nullopt;
  }

 private:
  Term LetsThrough() const { return "(< " + verdict_ + " 2)"; }

  bool IsAsTight(const Budget& ours, const Budget& theirs) const {
    static constexpr int64_t kForever = std::numeric_limits<int64_t>::max();
    return (ours.sum ? policy_.paths[*ours.sum] : "") ==
               (theirs.sum ? boundary_.paths[*theirs.sum] : "") &&
           ours.per == theirs.per && ours.limit <= theirs.limit &&
           ours.window_ms.value_or(kForever) >= theirs.window_ms.value_or(kForever) &&
           IsAsStrict(ours.rule.judgment, theirs.rule.judgment);
  }

  std::string Contrast(const PolicyCall& call) const {
    const Judgment ours = policy_.Weigh(call).judgment;
    const Judgment theirs = boundary_.Weigh(call).judgment;
    const auto say = [](const Judgment& one) {
      return std::array{"allows it", "asks", "denies it"}.at(static_cast<size_t>(one.kind)) +
             (" (" + ReasonOf(one) + ")");
    };
    return "the policy " + say(ours) + ", but the boundary " + say(theirs) +
           (ours.kind == theirs.kind ? " with stricter demands on who decides" : "");
  }

  const Rulebook& policy_;
  const Rulebook& boundary_;
  std::stop_token stop_;
  Formula formula_;
  Term verdict_;
};

}  // namespace

PolicyCheck Prove(const Rulebook& policy, const Rulebook& boundary, const std::stop_token& stop) {
  Prover prover(policy, boundary, stop);
  for (const auto find : {&Prover::FindCall, &Prover::FindBudget, &Prover::FindApprover}) {
    if (const auto escape = (prover.*find)()) return *escape;
  }
  return {.within = true};
}

}  // namespace runsdk::internal
