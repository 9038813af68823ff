#include "approval/idle_rules.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>
#include <ranges>

#include "base/model/labels.h"
#include "base/text/identifier.h"
#include "base/text/nearest.h"

namespace runsdk::internal {
namespace {

using NameSet = std::set<std::string_view>;

constexpr char kIfMeant[] = ". If that is meant, mark it with optional = true";

bool IsSameLetter(unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); }

// In names that differ in nothing else, such as team-a and team-b or tier1 and tier2, a short word
// or a digit tells one from the other on purpose.
bool IsMisspeltAs(std::string_view meant, std::string_view written) {
  static constexpr size_t kShortestWord = 4;
  if (std::ranges::equal(meant, written, IsSameLetter)) return true;
  if (!IsOneSlipApart(meant, written)) return false;
  if (meant.size() < written.size()) std::swap(meant, written);
  const auto at = static_cast<size_t>(std::ranges::mismatch(meant, written).in1 - meant.begin());
  const size_t start = meant.find_last_of("-_.: ", at) + 1;
  const std::string_view word = meant.substr(start, meant.find_first_of("-_.: ", start) - start);
  // After a colon comes the name of a thing, as in app:notes.
  return word.size() >= kShortestWord && std::ranges::none_of(word, IsDigit) &&
         meant.find(':') > at;
}

class IdleRuleSearch {
 public:
  IdleRuleSearch(const Rulebook& book, const RunStart& run) : book_(book), run_(run) {}

  void Check(const PolicyRule& rule, const char* kind) {
    rule_ = &rule;
    kind_ = kind;
    for (const std::string& function : rule.written_functions) CheckFunction(function);
    if (rule.optional || rule.judgment.allows()) return;
    const Selector& selector = rule.selector;
    for (const std::string& label : Union(selector.labels, selector.all_labels))
      CheckWord("label", label, Labels(), run_.labels);
    for (const std::string& role : selector.roles) CheckWord("role", role, Roles(), run_.roles);
    for (const Approvers& approvers : rule.judgment.approvers) {
      for (const std::string& role : approvers.roles) CheckWord("role", role, Roles(), {});
    }
  }

  const std::set<std::string>& withheld() const { return withheld_; }

 private:
  // The functions whose names start as the pattern does.
  auto Candidates(std::string_view pattern) const {
    const std::string_view start = pattern.substr(0, pattern.find('*'));
    const FunctionSet::Map& all = run_.functions.all();
    return std::ranges::subrange(all.lower_bound(start), all.end()) | std::views::keys |
           std::views::take_while([=](const std::string& name) { return name.starts_with(start); });
  }

  void CheckFunction(const std::string& pattern) {
    const auto covered = [&](const std::string& name) { return Covers(pattern, name); };
    if (pattern == "*" || std::ranges::any_of(Candidates(pattern), covered)) return;
    std::string problem;
    if (const auto renamed = NewNames().find(pattern); renamed != NewNames().end()) {
      problem = "which is now called " + renamed->second;
    } else if (rule_->optional || rule_->judgment.allows()) {
      return;
    }
    const auto space = run_.functions.reserved().find(pattern.substr(0, pattern.find('.')));
    if (space != run_.functions.reserved().end()) {
      // A server that needs a login offers only its `$login` until then.
      const std::string inside = space->first + ".";
      const auto is_tool = [&](const std::string& name) { return name[inside.size()] != '$'; };
      const bool is_gone = problem.empty() && std::ranges::any_of(space->second, covered);
      if (is_gone || std::ranges::none_of(Candidates(inside), is_tool)) return;
      if (!SourceMentions(space->first)) return static_cast<void>(withheld_.insert(space->first));
    }
    if (problem.empty()) problem = "which fits no function" + NearestFunction(pattern) + kIfMeant;
    Refuse("function", pattern, problem);
  }

  bool SourceMentions(std::string space) const {
    const std::string_view source = run_.source;
    std::ranges::replace(space, '-', '_');
    for (size_t at = 0; (at = source.find(space, at)) != std::string_view::npos; ++at) {
      const size_t end = at + space.size();
      if ((at == 0 || !IsIdentifierPart(source[at - 1])) &&
          (end == source.size() || !IsIdentifierPart(source[end])))
        return true;
    }
    return false;
  }

  std::string NearestFunction(std::string_view pattern) const {
    const bool of_namespace = pattern.ends_with(".*");
    if (of_namespace) pattern.remove_suffix(2);
    const auto steps = std::ranges::count(pattern, '.');
    std::vector<std::string_view> names;
    for (const std::string_view name : run_.functions.all() | std::views::keys) {
      if (!of_namespace) names.push_back(name);
      if (std::ranges::count(name, '.') <= steps) continue;
      size_t end = name.find('.');
      for (auto i = steps; i > 0; --i) end = name.find('.', end + 1);
      names.push_back(name.substr(0, end));
    }
    if (names.empty()) return "";
    return "; the nearest is " + std::string(Nearest(pattern, names)) + (of_namespace ? ".*" : "");
  }

  // Labels and roles can also come from code, so only one that is nearly a known one is refused.
  // A run has only its own, so there another letter may make another word: payer and payee.
  void CheckWord(const char* what, const std::string& word, const NameSet& declared,
                 const std::vector<std::string>& of_run) const {
    if (declared.contains(word) || std::ranges::count(of_run, word) > 0) return;
    const auto compare = [&](std::string_view other) {
      if (IsMisspeltAs(other, word))
        Refuse(what, word, "which is not known; the nearest is " + std::string(other) + kIfMeant);
    };
    std::ranges::for_each(declared, compare);
    for (const std::string& other : of_run) {
      if (other.size() != word.size() || std::ranges::is_permutation(other, word, IsSameLetter))
        compare(other);
    }
  }

  const std::map<std::string_view, std::string>& NewNames() {
    if (new_names_) return *new_names_;
    auto& names = new_names_.emplace();
    for (const auto& [name, function] : run_.functions.all()) {
      for (const std::string& former : function->former_names)
        names[former] += (names[former].empty() ? "" : " or ") + name;
    }
    return names;
  }

  const NameSet& Labels() {
    if (labels_) return *labels_;
    NameSet& labels = labels_.emplace();
    for (const auto& [name, function] : run_.functions.all()) {
      labels.insert(function->options.labels.begin(), function->options.labels.end());
      labels.insert(function->possible_labels.begin(), function->possible_labels.end());
    }
    return labels;
  }

  const NameSet& Roles() {
    if (roles_) return *roles_;
    NameSet& roles = roles_.emplace();
    for (const auto& [role, members] : book_.roles) roles.insert(role);
    return roles;
  }

  [[noreturn]] void Refuse(const char* what, const std::string& name,
                           const std::string& problem) const {
    const std::string line = rule_->line > 0 ? ", line " + std::to_string(rule_->line) : "";
    throw Error(code::kInvalidPolicy, book_.name + line + ": the " + kind_ + " \"" + rule_->name +
                                          "\" names the " + what + " " + name + ", " + problem);
  }

  const Rulebook& book_;
  const RunStart& run_;
  const PolicyRule* rule_ = nullptr;
  const char* kind_ = "";
  // Each is made when it is first needed.
  std::optional<std::map<std::string_view, std::string>> new_names_;
  std::optional<NameSet> labels_;
  std::optional<NameSet> roles_;
  std::set<std::string> withheld_;
};

}  // namespace

std::set<std::string> CheckForIdleRules(const Rulebook& book, const RunStart& run) {
  IdleRuleSearch search(book, run);
  for (const PolicyRule& rule : book.rules) search.Check(rule, "rule");
  for (const Budget& budget : book.budgets) search.Check(budget.rule, "budget");
  return search.withheld();
}

}  // namespace runsdk::internal
