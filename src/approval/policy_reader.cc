#include "approval/policy_reader.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

#include "base/model/arguments.h"
#include "base/model/labels.h"
#include "base/value/sketch.h"

namespace runsdk::internal {
namespace {

using Kind = Verdict::Kind;
using Keys = std::vector<std::string_view>;

constexpr size_t kMaxPaths = 10'000;
constexpr double kMaxLimit = 1e12;

std::string Text(const Node& node) {
  auto text = node.As<std::string>();
  if (text.empty()) node.Refuse("it is empty");
  return text;
}

std::string Pattern(const Node& node) {
  std::string text = Text(node);
  if (text.find('*') != std::string::npos && text.size() > kMaxPatternBytes)
    node.Refuse("a pattern may have at most 255 bytes");
  return text;
}

// A name with a space at its end, or a list in one string, would silently match nothing.
std::string Name(const Node& node) {
  std::string text = Pattern(node);
  if (text.front() == ' ' || text.back() == ' ') node.Refuse("it starts or ends with a space");
  return text;
}

std::string FunctionName(const Node& node) {
  std::string text = Name(node);
  if (text.find_first_of(" ,|()?[{") != std::string::npos)
    node.Refuse(R"(this is no function's name; for several, write ["a.b", "a.c"])");
  return text;
}

std::string RoleName(const Node& node) {
  std::string text = Name(node);
  if (text.find('*') != std::string::npos) node.Refuse("a role cannot be a pattern");
  return text;
}

std::string LabelName(const Node& node) {
  auto text = node.As<std::string>();
  node.Check([&] { CheckLabel(text); });
  return text;
}

template <class Read>
auto ListOf(const Node* node, const Read& read) {
  std::vector<std::invoke_result_t<Read, Node>> list;
  if (node != nullptr) std::ranges::transform(node->OneOrMore(), std::back_inserter(list), read);
  return list;
}

std::optional<int64_t> Duration(const Node* node) {
  static constexpr std::pair<std::string_view, int64_t> kUnits[] = {
      {"ms", 1}, {"s", 1000}, {"m", 60'000}, {"h", 3'600'000}, {"d", 86'400'000}};
  if (node == nullptr) return std::nullopt;
  const auto text = node->value().kind() == Value::Kind::kString ? Text(*node) : "";
  int32_t count = 0;
  const auto read = std::from_chars(text.data(), text.data() + text.size(), count);
  for (const auto& [unit, millis] : kUnits) {
    if (read.ec == std::errc() && count > 0 && unit == read.ptr) return count * millis;
  }
  node->Refuse(R"(expected a time such as "500ms", "30s", "15m", "24h" or "7d")");
}

size_t Intern(const Node& node, const std::string& path, Paths& paths) {
  if (std::ranges::any_of(StepsOfPath(path),
                          [](const auto& step) { return step.empty() || step == "*"; }))
    node.Refuse(R"(a path is names and positions with dots between them, as in "items.0.price")");
  const auto known = std::ranges::find(paths, path);
  if (known != paths.end()) return static_cast<size_t>(known - paths.begin());
  if (paths.size() == kMaxPaths) node.Refuse("there are more than 10000 different paths");
  paths.push_back(path);
  return paths.size() - 1;
}

// What other tools take for a pattern would match nothing here, and so let a call slip past a rule.
void AddGlob(const Node& node, std::vector<std::string>& globs) {
  static constexpr size_t kMaxForms = 16;
  std::vector<std::string> forms{Pattern(node)};
  const std::string pattern = forms[0];
  if (!IsPlainPath(pattern))
    node.Refuse(R"(a pattern cannot have a ".", ".." or "//" in its path)");
  if (pattern.find_first_of(pattern.find("://") == std::string::npos ? "{[\\?" : "{\\") !=
      std::string::npos)
    node.Refuse(
        R"(a pattern knows only * and **, and / between folders; for several, write ["*.a", "*.b"])");
  // "**/" also stands for no folder at all. From the right, so that the places of the others hold.
  for (size_t at = pattern.size(); at-- > 0;) {
    if (pattern.compare(at, 3, "**/") != 0 || (at > 0 && pattern[at - 1] != '/')) continue;
    if (forms.size() == kMaxForms) node.Refuse("a pattern may have **/ at most four times");
    for (std::string form : std::vector(forms)) forms.push_back(form.erase(at, 3));
  }
  globs.insert(globs.end(), forms.begin(), forms.end());
}

void SetType(const Node& node, size_t type, Condition& condition) {
  if (condition.type != 0 && condition.type != type)
    node.Refuse("no argument is both " + std::string(NameOfType(condition.type)) + " and " +
                std::string(NameOfType(type)));
  condition.type = type;
}

void Note(const Node& node, size_t type, const char* words, Condition& condition) {
  SetType(node, type, condition);
  condition.text.append(condition.text.empty() ? "" : " and ").append(words) +=
      Sketch(node.value(), 200);
}

void ReadChoices(const Node& node, Condition& condition) {
  for (const Node& choice : node.OneOrMore()) {
    condition.one_of.push_back(ScalarOf(choice.value()));
    if (condition.one_of.back().index() == 0)
      choice.Refuse("expected a string, true, false, or a finite number of at most 2^53");
    SetType(choice, condition.one_of.back().index(), condition);
  }
  Note(node, condition.type, node.value().kind() == Value::Kind::kArray ? "one of " : "",
       condition);
}

Condition ReadCondition(const Node& node) {
  Condition condition;
  if (node.value().kind() != Value::Kind::kObject) {
    ReadChoices(node, condition);
    if (node.value().text().find('*') != std::string_view::npos)
      node.Refuse(
          R"(for a pattern write { glob = "..." }, and for this very text { equals = "..." })");
    return condition;
  }
  const Table table(node, {"equals", "one_of", "glob", "min", "max", "above", "below", "not"},
                    R"(. For a nested argument, quote its path: "order.amount")");
  if (const Node* inner = table.Find("not")) {
    if (node.Members().size() > 1) inner->Refuse("`not` must stand alone");
    condition = ReadCondition(*inner);
    if (std::exchange(condition.negated, true)) inner->Refuse("`not` cannot be inside `not`");
    condition.text = "not " + condition.text;
    return condition;
  }
  if (const Node* equals = table.Find("equals")) {
    if (table.Find("one_of") != nullptr || equals->value().kind() == Value::Kind::kArray)
      equals->Refuse("it takes one value; for several, use `one_of` alone");
    ReadChoices(*equals, condition);
  }
  if (const Node* choices = table.Find("one_of")) ReadChoices(*choices, condition);
  if (const Node* glob = table.Find("glob")) {
    for (const Node& pattern : glob->OneOrMore()) AddGlob(pattern, condition.globs);
    Note(*glob, kString, "like ", condition);
  }
  const auto bound = [&](const char* key, const char* words, double otherwise) {
    const Node* found = table.Find(key);
    if (found != nullptr) Note(*found, kNumber, words, condition);
    return found != nullptr ? found->As<double>() : otherwise;
  };
  condition.low = bound("min", "at least ", condition.low);
  condition.low =
      std::max(condition.low, std::nextafter(bound("above", "above ", -HUGE_VAL), HUGE_VAL));
  condition.high = bound("max", "at most ", condition.high);
  condition.high =
      std::min(condition.high, std::nextafter(bound("below", "below ", HUGE_VAL), -HUGE_VAL));
  if (condition.type == 0) node.Refuse("it has no condition");
  if (condition.low > condition.high) node.Refuse("no number is " + condition.text);
  return condition;
}

Approvers ReadApprovers(const Node& node) {
  const Table table(node, {"roles", "count", "not_self"});
  const Approvers approvers{.roles = ListOf(table.Find("roles"), RoleName),
                            .count = table.Get("count", 1),
                            .not_self = table.Get("not_self", false)};
  if (approvers.count < 1 || approvers.count > 100)
    table.Require("count").Refuse("expected 1 to 100");
  return approvers;
}

Table TableOfRule(const Node& node, Keys keys) {
  keys.insert(keys.end(),
              {"name", "function", "effect", "principal", "role", "scope", "label", "all_labels",
               "args", "reason", "summary", "approvers", "expires_in", "human_only", "optional"});
  return {node, keys};
}

PolicyRule ReadRule(const Node& node, const Table& table, Kind kind, std::string name,
                    Paths& paths) {
  for (const char* key : {"summary", "approvers", "expires_in", "human_only"}) {
    if (const Node* given = kind == Kind::kAsk ? nullptr : table.Find(key))
      given->Refuse("this is only for what asks");
  }
  for (const char* key : {"label", "all_labels"}) {
    if (const Node* given = kind == Kind::kAllow ? table.Find(key) : nullptr)
      given->Refuse("a script can get a label by itself, so a rule can only ask or deny for one");
  }
  Verdict verdict{.kind = kind,
                  .reason = table.Get<std::string>("reason"),
                  .expires_in_ms = Duration(table.Find("expires_in")),
                  .summary = table.Get<std::string>("summary"),
                  .human_only = table.Get("human_only", false)};
  if (const Node* approvers = table.Find("approvers"))
    verdict.approvers = ReadApprovers(*approvers);
  PolicyRule rule{.selector = {.functions = ListOf(table.Find("function"), FunctionName),
                               .effects = ListOf(table.Find("effect"),
                                                 [](const Node& one) { return one.As<Effect>(); }),
                               .principals = ListOf(table.Find("principal"), Name),
                               .roles = ListOf(table.Find("role"), RoleName),
                               .scopes = ListOf(table.Find("scope"), Name),
                               .labels = ListOf(table.Find("label"), LabelName),
                               .all_labels = ListOf(table.Find("all_labels"), LabelName)},
                  .name = std::move(name),
                  .line = node.line(),
                  .judgment = Judgment::Of(verdict),
                  .optional = table.Get("optional", false)};
  rule.written_functions = rule.selector.functions;
  for (const std::string& function : rule.written_functions) {
    if (kind != Kind::kAllow && function.find('*') == std::string::npos)
      rule.selector.functions.push_back(function + ".*");
  }
  if (const Node* args = table.Find("args"))
    rule.selector.conditions = ReadConditions(*args, paths);
  rule.judgment.rules = {rule.name};
  return rule;
}

Budget ReadBudget(const Node& node, Paths& paths) {
  const Table table = TableOfRule(node, {"sum", "limit", "per", "window", "over"});
  const Kind over = table.Get("over", Kind::kDeny);
  if (over == Kind::kAllow) table.Require("over").Refuse(R"(expected "ask" or "deny")");
  const auto limit = table.Require("limit").As<double>();
  if (limit < 0 || limit > kMaxLimit) table.Require("limit").Refuse("expected 0 to 1e12");
  Budget budget{.rule = ReadRule(node, table, over, Text(table.Require("name")), paths),
                .limit = ToAmount(limit),
                .per = table.Require("per").As<Budget::Per>(),
                .window_ms = Duration(table.Find("window"))};
  if (const Node* sum = table.Find("sum")) budget.sum = Intern(*sum, Text(*sum), paths);
  if (budget.window_ms && budget.per == Budget::Per::kRun)
    table.Require("window").Refuse("a budget per run has no window");
  budget.rule.judgment.human_only = budget.rule.judgment.over_budget = true;
  return budget;
}

std::vector<Node> Entries(const Table& table, const std::string& key) {
  const Node* list = table.Find(key);
  if (list == nullptr) return {};
  if (list->value().kind() != Value::Kind::kArray)
    list->Refuse("expected a list; in TOML, start each entry with [[" + key + "]]");
  return list->Elements();
}

}  // namespace

std::vector<Condition> ReadConditions(const Node& node, Paths& paths) {
  std::vector<Condition> conditions;
  for (const auto& [path, member] : node.Members())
    conditions.emplace_back(ReadCondition(member)).path = Intern(member, path, paths);
  // As TOML gives them, so that the same policy as data says the same.
  std::ranges::sort(conditions, {}, [&](const Condition& one) { return paths[one.path]; });
  return conditions;
}

Rulebook ReadRulebook(const Document& document) {
  const Table table(Node(document), {"default", "roles", "rule", "budget"});
  Rulebook book{.name = document.name,
                .data = document.data,
                .hash = DigestOf(document.data),
                .fallback = table.Get("default", Kind::kDeny)};
  if (const Node* roles = table.Find("roles")) {
    for (const auto& [role, members] : roles->Members())
      book.roles[role] =
          members.value() == Value::Array() ? std::vector<std::string>() : ListOf(&members, Name);
  }
  std::set<std::string> names;
  const auto claim = [&](const Node& node, const std::string& name) {
    if (!names.insert(name).second) node.Refuse("the name \"" + name + "\" is taken");
  };
  for (const Node& node : Entries(table, "rule")) {
    const Table rule = TableOfRule(node, {"verdict"});
    const Node* named = rule.Find("name");
    const std::string name =
        named != nullptr ? Text(*named) : "#" + std::to_string(book.rules.size() + 1);
    claim(node, name);
    book.Add(ReadRule(node, rule, rule.Require("verdict").As<Kind>(), name, book.paths));
  }
  for (const Node& node : Entries(table, "budget"))
    claim(node, book.budgets.emplace_back(ReadBudget(node, book.paths)).rule.name);
  return book;
}

}  // namespace runsdk::internal
