#include "approval/rulebook.h"

#include <algorithm>

#include "approval/budgets.h"
#include "base/model/arguments.h"
#include "base/model/decimals.h"
#include "base/model/labels.h"
#include "base/os/crypto.h"
#include "base/text/encoding.h"
#include "base/value/sketch.h"

namespace runsdk::internal {
namespace {

using Kind = Verdict::Kind;

bool AnyMatches(const std::vector<std::string>& patterns, std::string_view text) {
  return std::ranges::any_of(patterns, [&](const auto& one) { return MatchesPattern(one, text); });
}

bool IsAbout(const PolicyRule& rule, std::string_view function) {
  return rule.selector.functions.empty() || AnyMatches(rule.selector.functions, function);
}

// One call before one rulebook.
class RuleEvaluation {
 public:
  RuleEvaluation(const Rulebook& book, const PolicyCall& call, bool redacted)
      : book_(book),
        call_(call),
        roles_(book.RolesOf(call.principal, call.roles)),
        lookup_(book.paths, call.arguments, redacted) {}

  Judgment Judge() {
    Kind strictest = Kind::kAllow;
    std::vector<uint32_t> applied;
    ForEachRule([&](uint32_t place, const PolicyRule& rule) {
      if (lookup_.IsSiftedOut(book_.sieves[place])) return;
      const Kind kind = rule.judgment.kind;
      const bool adds =
          kind > strictest || applied.empty() || (kind == strictest && kind == Kind::kAsk);
      if (!adds || !Applies(rule)) return;
      if (kind > strictest) applied.clear();
      strictest = kind;
      applied.push_back(place);
    });
    std::ranges::sort(applied);
    applied.erase(std::ranges::unique(applied).begin(), applied.end());
    Judgment judgment = applied.empty() ? Fallback() : Judgment{.kind = strictest};
    for (const uint32_t place : applied) {
      const PolicyRule& rule = book_.rules[place];
      judgment.Add(Said(rule));
      labels_ = Union(Union(std::move(labels_), rule.selector.labels), rule.selector.all_labels);
    }
    return judgment;
  }

  std::vector<Expense> Expenses(const Value& exact = {}) {
    std::vector<Expense> expenses;
    for (const Budget& budget : book_.budgets) {
      if (IsAbout(budget.rule, call_.function) && Applies(budget.rule))
        expenses.push_back(ExpenseOf(budget, exact));
    }
    return expenses;
  }

  Explanation::Item ItemOf(const PolicyRule& rule) {
    Explanation::Item item{.name = rule.name, .line = rule.line, .verdict = rule.judgment.kind};
    if (const char* other = OtherwiseAbout(rule.selector)) {
      item.why = std::string("it is about another ") + other;
      return item;
    }
    const auto& conditions = rule.selector.conditions;
    const Fit fit = lookup_.Test(conditions);
    item.applies = Applies(rule);
    item.why =
        fit == Fit::kYes ? TextOf(conditions, book_.paths) : lookup_.Explain(conditions, fit);
    return item;
  }

  bool met_secret() const { return lookup_.met_secret(); }
  const std::vector<std::string>& labels() const { return labels_; }

 private:
  template <class Visit>
  void ForEachRule(const Visit& visit) const {
    // The function's own name, and then each namespace around it.
    for (std::string name = call_.function;; name.resize(name.rfind('.'))) {
      if (const auto named = book_.named.find(name); named != book_.named.end()) {
        const bool is_own = name.size() == call_.function.size();
        for (const uint32_t place : named->second) {
          if (is_own || !book_.rules[place].judgment.allows()) visit(place, book_.rules[place]);
        }
      }
      if (name.find('.') == std::string::npos) break;
    }
    for (const uint32_t place : book_.patterned) {
      if (IsAbout(book_.rules[place], call_.function)) visit(place, book_.rules[place]);
    }
  }

  // What keeps the call out, other than its function and its arguments.
  const char* OtherwiseAbout(const Selector& selector) const {
    if (!selector.effects.empty() && std::ranges::count(selector.effects, call_.effect) == 0)
      return "effect";
    if (!selector.principals.empty() && !AnyMatches(selector.principals, call_.principal))
      return "principal";
    if (!selector.roles.empty() &&
        std::ranges::find_first_of(roles_, selector.roles) == roles_.end())
      return "role";
    if (!selector.scopes.empty() && !AnyMatches(selector.scopes, call_.scope)) return "scope";
    const auto is_had = [&](const std::string& label) {
      return std::ranges::count(call_.labels, label) > 0;
    };
    if ((!selector.labels.empty() && std::ranges::none_of(selector.labels, is_had)) ||
        !std::ranges::all_of(selector.all_labels, is_had))
      return "label";
    return nullptr;
  }

  bool Applies(const PolicyRule& rule) {
    return OtherwiseAbout(rule.selector) == nullptr &&
           lookup_.Test(rule.selector.conditions) >=
               (rule.judgment.allows() ? Fit::kYes : Fit::kUnsure);
  }

  Judgment Said(const PolicyRule& rule) {
    Judgment said = rule.judgment;
    if (said.allows()) return said;
    const auto& conditions = rule.selector.conditions;
    const bool unsure = lookup_.Test(conditions) == Fit::kUnsure;
    if (said.reason.empty()) {
      said.reason = "the rule \"" + rule.name + (said.asks() ? "\" asks" : "\" forbids it");
      if (!conditions.empty()) said.reason += " where " + TextOf(conditions, book_.paths);
    }
    if (unsure) said.reason += " (" + lookup_.Explain(conditions, Fit::kUnsure) + ")";
    return said;
  }

  // A script that is denied is told what it may do instead.
  Judgment Fallback() {
    static constexpr int kMaxHints = 5;
    if (book_.fallback == Kind::kAllow) return {.kind = Kind::kAllow};
    std::string reason = "no rule allows it";
    int hints = 0;
    ForEachRule([&](uint32_t, const PolicyRule& rule) {
      if (hints == kMaxHints || !rule.judgment.allows() || OtherwiseAbout(rule.selector) != nullptr)
        return;
      const auto& conditions = rule.selector.conditions;
      reason += (hints++ == 0 ? ". It is allowed where " : "; or where ") +
                TextOf(conditions, book_.paths);
      if (lookup_.Test(conditions) == Fit::kUnsure)
        reason += " (" + lookup_.Explain(conditions, Fit::kUnsure) + ")";
    });
    return {.kind = book_.fallback, .reason = reason};
  }

  std::string AccountOf(const Budget& budget, std::string_view kind,
                        std::string_view holder) const {
    const std::string sum = budget.sum ? book_.paths[*budget.sum] : "";
    return ToHex(Digest({"budget", budget.rule.name, sum, kind, holder}).substr(0, 16));
  }

  Expense ExpenseOf(const Budget& budget, const Value& exact) {
    Expense expense{.charge = {.amount = kUnit},
                    .limit = budget.limit,
                    .shared = budget.per != Budget::Per::kRun,
                    .window_ms = budget.window_ms,
                    .over = budget.rule.judgment};
    const std::string_view per = NameOf(budget.per);
    if (budget.per == Budget::Per::kPrincipal) {
      expense.charge.account =
          AccountOf(budget, "principal of a scope", Digest({call_.scope, call_.principal}));
      expense.former_account = AccountOf(budget, per, call_.principal);
    } else {
      expense.charge.account = AccountOf(budget, per, expense.shared ? call_.scope : "");
    }
    if (!budget.sum) return expense;
    const auto* number = std::get_if<double>(&lookup_.At(*budget.sum));
    const bool counts = number != nullptr && *number >= 0;
    expense.charge.amount = counts ? ToAmount(*number) : 0;
    if (const Value text = ValueAt(exact, StepsOfPath(book_.paths[*budget.sum]));
        counts && text.kind() == Value::Kind::kString)
      expense.charge.amount = Millionths(text.As<std::string>(), kMaxAmount).value();
    if (!counts) {
      expense.problem = number == nullptr ? lookup_.Misfit(*budget.sum, kNumber)
                                          : book_.paths[*budget.sum] + " is negative";
    }
    return expense;
  }

  const Rulebook& book_;
  const PolicyCall& call_;
  std::vector<std::string> roles_;
  Lookup lookup_;
  std::vector<std::string> labels_;
};

}  // namespace

void Rulebook::Add(PolicyRule rule) {
  const auto place = static_cast<uint32_t>(rules.size());
  sieves.push_back(SieveOf(rule.selector.conditions));
  const auto& functions = rules.emplace_back(std::move(rule)).written_functions;
  const auto is_pattern = [](const std::string& name) {
    return name.find('*') != std::string::npos;
  };
  if (functions.empty() || std::ranges::any_of(functions, is_pattern))
    return patterned.push_back(place);
  for (const std::string& name : functions) {
    auto& places = named[name];
    if (places.empty() || places.back() != place) places.push_back(place);
  }
}

std::vector<std::string> Rulebook::RolesOf(const std::string& principal,
                                           std::vector<std::string> given) const {
  for (const auto& [role, members] : roles) {
    if (AnyMatches(members, principal)) given.push_back(role);
  }
  std::ranges::sort(given);
  given.erase(std::ranges::unique(given).begin(), given.end());
  return given;
}

Weighed Rulebook::Weigh(const PolicyCall& call, bool redacted, const Value& exact) const {
  RuleEvaluation evaluation(*this, call, redacted);
  Weighed weighed{.judgment = evaluation.Judge()};
  if (!weighed.judgment.denies()) weighed.expenses = evaluation.Expenses(exact);
  weighed.met_secret = evaluation.met_secret();
  weighed.labels = evaluation.labels();
  return weighed;
}

Explanation Rulebook::Explain(const PolicyCall& call) const {
  RuleEvaluation evaluation(*this, call, false);
  Judgment judgment = evaluation.Judge();
  for (const Expense& expense : evaluation.Expenses()) {
    if (const auto over = Overrun(expense, 0, expense.charge.amount)) judgment.Add(*over);
  }
  Explanation explanation{.verdict = judgment.kind, .reason = ReasonOf(judgment)};
  for (const PolicyRule& rule : rules) {
    if (IsAbout(rule, call.function)) explanation.rules.push_back(evaluation.ItemOf(rule));
  }
  for (const Budget& budget : budgets) {
    if (IsAbout(budget.rule, call.function))
      explanation.budgets.push_back(evaluation.ItemOf(budget.rule));
  }
  return explanation;
}

std::string ReasonOf(const Judgment& judgment) {
  if (!judgment.allows()) return judgment.reason;
  return judgment.rules.empty() ? "no rule applies, and the default is to allow"
                                : "the rule \"" + judgment.rules[0] + "\" allows it";
}

int64_t ToAmount(double number) {
  // By its shortest text, since 0.1 as a double is a little more than a tenth.
  return number == 0 ? 0 : Millionths(Value(number).text(), kMaxAmount).value();
}

std::string AmountText(int64_t amount) {
  std::string fraction = std::to_string(kUnit + (amount % kUnit)).substr(1);
  fraction.erase(fraction.find_last_not_of('0') + 1);
  return std::to_string(amount / kUnit) + (fraction.empty() ? "" : "." + fraction);
}

std::string FillSummary(std::string_view summary, const Value& arguments) {
  ArgumentPaths paths(arguments);
  std::string text;
  for (size_t open = 0; (open = summary.find('{')) != std::string_view::npos;) {
    const size_t close = summary.find('}', open);
    if (close == std::string_view::npos) break;
    // A string keeps its quotes, so that what a script wrote cannot pose as the rule's own words.
    const std::string path(summary.substr(open + 1, close - open - 1));
    const Value argument = paths.At(path);
    text.append(summary.substr(0, open)) +=
        argument.is_undefined() ? "(no " + path + ")" : Sketch(argument, 80);
    summary.remove_prefix(close + 1);
  }
  return text.append(summary);
}

}  // namespace runsdk::internal
