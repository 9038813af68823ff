#include "approval/formula.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "base/text/utf8.h"

namespace runsdk::internal {
namespace {

constexpr char32_t kLastCharacter = 0x2FFFF;

// What IsPlainPath refuses.
constexpr char kOddPath[] = R"smt((re.union
  (re.++ (re.opt (re.++ re.all (str.to_re "/"))) (re.union (str.to_re ".") (str.to_re "..")) (re.opt (re.++ (str.to_re "/") re.all)))
  (re.++ (re.opt (re.++ re.all (re.diff re.allchar (str.to_re ":")))) (str.to_re "//") re.all)))smt";

Term Apply(const char* operation, const std::vector<Term>& terms) {
  Term term = std::string("(") + operation;
  for (const Term& one : terms) term.append(" ") += one;
  return term + ")";
}

Term TextTerm(std::string_view text) {
  Term term = "\"";
  while (!text.empty()) {
    const CodePoint point = FirstCodePoint(text);
    if (point.length == 0 || point.value > kLastCharacter)
      throw Error(code::kProverFailed, "z3 knows no character past U+2FFFF, and a policy has one");
    std::array<char, 8> digits{};
    term +=
        "\\u{" +
        std::string(digits.data(),
                    std::to_chars(digits.begin(), digits.end(), uint32_t{point.value}, 16).ptr) +
        "}";
    text.remove_prefix(point.length);
  }
  return term + "\"";
}

std::string ReadText(std::string_view term) {
  std::string text;
  for (term = term.substr(1, term.size() - 2); !term.empty(); term.remove_prefix(1)) {
    const size_t end = term.starts_with("\\u{") ? term.find('}') : std::string_view::npos;
    if (end != std::string_view::npos) {
      uint32_t point = 0;
      std::from_chars(term.data() + 3, term.data() + end, point, 16);
      AppendUtf8(text, IsSurrogate(point) ? U'\uFFFD' : point);
      term.remove_prefix(end);
      continue;
    }
    text += term[0];
    if (term.starts_with("\"\"")) term.remove_prefix(1);
  }
  return text;
}

// Numbers are only compared, so each stands as its place among all doubles. With reals, z3 would
// find a number between two neighbours.
Term NumberTerm(double number) {
  const std::string place = std::to_string(std::bit_cast<int64_t>(std::abs(number)));
  return number < 0 ? "(- " + place + ")" : place;
}

double ReadNumber(std::string_view term) {
  const bool negative = term.starts_with("(- ");
  int64_t place = 0;
  std::from_chars(term.data() + (negative ? 3 : 0), term.data() + term.size(), place);
  return std::bit_cast<double>(place) * (negative ? -1 : 1);
}

// With `by_step`, a single star takes no slash.
Term Matches(const Term& text, std::string_view pattern, bool by_step = false) {
  if (pattern.find('*') == std::string_view::npos) return Apply("=", {text, TextTerm(pattern)});
  std::vector<Term> parts{"(str.to_re \"\")"};
  while (!pattern.empty()) {
    const bool stars = pattern[0] == '*';
    const std::string_view run =
        pattern.substr(0, stars ? pattern.find_first_not_of('*') : pattern.find('*'));
    const char* star =
        by_step && run.size() == 1 ? "(re.* (re.diff re.allchar (str.to_re \"/\")))" : "re.all";
    parts.push_back(stars ? star : Apply("str.to_re", {TextTerm(run)}));
    pattern.remove_prefix(run.size());
  }
  return Apply("str.in_re", {text, Apply("re.++", parts)});
}

// A list that is empty is met by everything.
template <class List, class Make>
Term AnyOrEmpty(const List& list, const Make& make) {
  std::vector<Term> terms;
  std::ranges::transform(list, std::back_inserter(terms), make);
  return terms.empty() ? "true" : AnyOf(terms);
}

Term AnyMatches(const Term& text, const std::vector<std::string>& patterns, bool by_step = false) {
  return AnyOrEmpty(patterns,
                    [&](const std::string& pattern) { return Matches(text, pattern, by_step); });
}

const std::string& NumberOf(std::map<std::string, std::string>& known, const std::string& name) {
  return known.emplace(name, std::to_string(known.size())).first->second;
}

}  // namespace

Term AllOf(const std::vector<Term>& terms) { return Apply("and true", terms); }
Term AnyOf(const std::vector<Term>& terms) { return Apply("or false", terms); }

Term Formula::HasRole(const Rulebook& book, const std::string& role) {
  Term given = "role" + NumberOf(roles_, role);
  const auto members = book.roles.find(role);
  if (members == book.roles.end() || members->second.empty()) return given;
  return AnyOf({given, AnyMatches("principal", members->second)});
}

Term Formula::Gives(const Paths& paths, const Condition& condition, Fit fit) {
  const std::string& id = NumberOf(paths_, paths[condition.path]);
  const Term value = std::array{"", "number", "text", "flag"}.at(condition.type) + id;
  Term within = AnyOrEmpty(condition.one_of, [&](const Scalar& choice) {
    if (const auto* number = std::get_if<double>(&choice))
      return Apply("=", {value, NumberTerm(*number)});
    if (const auto* text = std::get_if<std::string>(&choice))
      return Apply("=", {value, TextTerm(*text)});
    return std::get<bool>(choice) ? value : Not(value);
  });
  if (condition.type == kNumber)
    within = AllOf(
        {within, Apply("<=", {NumberTerm(condition.low), value, NumberTerm(condition.high)})});
  Term holds = within;
  Term fails = Not(within);
  if (!condition.globs.empty()) {
    const Term plain = Not(Apply("str.in_re", {value, "odd"}));
    holds = AllOf({within, plain, AnyMatches(value, condition.globs, true)});
    fails = AnyOf({fails, AllOf({plain, Not(AnyMatches(value, condition.globs))})});
  }
  return AllOf({Apply("=", {"type" + id, std::to_string(condition.type)}),
                (fit == Fit::kYes) != condition.negated ? holds : fails});
}

Term Formula::Applies(const Rulebook& book, const PolicyRule& rule) {
  const auto [named, is_new] = named_.emplace(&rule, "rule" + std::to_string(named_.size()));
  if (!is_new) return named->second;
  const Selector& selector = rule.selector;
  std::vector<Term> parts{
      AnyMatches("function", selector.functions), AnyMatches("principal", selector.principals),
      AnyMatches("scope", selector.scopes),
      AnyOrEmpty(selector.effects,
                 [](Effect effect) {
                   return Apply("=", {"effect", std::to_string(static_cast<int>(effect))});
                 }),
      AnyOrEmpty(selector.roles, [&](const std::string& role) { return HasRole(book, role); })};
  const auto has_label = [&](const std::string& label) {
    return "label" + NumberOf(labels_, label);
  };
  parts.push_back(AnyOrEmpty(selector.labels, has_label));
  std::ranges::transform(selector.all_labels, std::back_inserter(parts), has_label);
  for (const Condition& condition : selector.conditions) {
    parts.push_back(rule.judgment.allows() ? Gives(book.paths, condition, Fit::kYes)
                                           : Not(Gives(book.paths, condition, Fit::kNo)));
  }
  definitions_ += "(define-fun " + named->second + " () Bool " + AllOf(parts) + ")\n";
  return named->second;
}

Term Formula::VerdictOf(const Rulebook& book) {
  std::array<std::vector<Term>, 3> by_kind;
  for (const PolicyRule& rule : book.rules)
    by_kind.at(static_cast<size_t>(rule.judgment.kind)).push_back(Applies(book, rule));
  Term verdict = std::to_string(static_cast<int>(book.fallback));
  for (size_t kind = 0; kind < by_kind.size(); ++kind)
    verdict = Apply("ite", {AnyOf(by_kind.at(kind)), std::to_string(kind), verdict});
  return verdict;
}

std::string Formula::Problem(const Term& goal) const {
  std::string text = Apply("define-fun odd () (RegEx String)", {kOddPath}) + "\n";
  const auto declare = [&](const Term& name, const char* sort) {
    text += Apply("declare-const", {name, sort}) + "\n";
  };
  const auto require = [&](const Term& term) { text += Apply("assert", {term}) + "\n"; };
  for (const char* name : {"function", "principal", "scope"}) declare(name, "String");
  declare("effect", "Int");
  require("(<= 0 effect 2)");
  for (const auto& [role, id] : roles_) declare("role" + id, "Bool");
  for (const auto& [label, id] : labels_) declare("label" + id, "Bool");
  for (const auto& [path, id] : paths_) {
    declare("type" + id, "Int");
    declare("number" + id, "Int");
    declare("text" + id, "String");
    declare("flag" + id, "Bool");
    require(Apply("<=", {"0", "type" + id, "3"}));
    require(
        Apply("<=", {NumberTerm(Condition().low), "number" + id, NumberTerm(Condition().high)}));
    // What has members is no scalar itself. Only the text of a `body` can have fields too.
    for (size_t dot = 0; (dot = path.find('.', dot + 1)) != std::string::npos;) {
      if (const auto outer = paths_.find(path.substr(0, dot));
          outer != paths_.end() && outer->first != "body")
        require(AnyOf({Apply("=", {"0", "type" + id}), Apply("=", {"0", "type" + outer->second})}));
    }
  }
  text += definitions_;
  require(goal);
  return text;
}

std::vector<Term> Formula::BodyAsTextAndFields() const {
  std::vector<Term> ways;
  const auto body = paths_.find("body");
  for (const auto& [path, id] : paths_) {
    if (body != paths_.end() && path.starts_with("body."))
      ways.push_back(
          AllOf({Apply("<", {"0", "type" + id}), Apply("<", {"0", "type" + body->second})}));
  }
  return ways;
}

std::vector<Term> Formula::Unknowns() const {
  std::vector<Term> terms{"function", "principal", "scope", "effect"};
  for (const auto& [role, id] : roles_) terms.push_back("role" + id);
  for (const auto& [label, id] : labels_) terms.push_back("label" + id);
  for (const auto& [path, id] : paths_)
    terms.insert(terms.end(), {"type" + id, "number" + id, "text" + id, "flag" + id});
  return terms;
}

Formula::Model Formula::Read(const std::vector<std::string>& values) const {
  Model model{.call = {.function = ReadText(values[0]),
                       .effect = static_cast<Effect>(std::stoi(values[3])),
                       .principal = ReadText(values[1]),
                       .scope = ReadText(values[2])}};
  size_t at = 4;
  for (const auto& [role, id] : roles_) {
    if (values[at++] == "true") model.call.roles.push_back(role);
  }
  for (const auto& [label, id] : labels_) {
    if (values[at++] == "true") model.call.labels.push_back(label);
  }
  for (const auto& [path, id] : paths_) {
    const size_t type = std::stoul(values[at]);
    if (type == kNumber) model.arguments[path] = ReadNumber(values[at + kNumber]);
    if (type == kString) model.arguments[path] = ReadText(values[at + kString]);
    if (type == kBoolean) model.arguments[path] = values[at + kBoolean] == "true";
    at += 4;
  }
  return model;
}

}  // namespace runsdk::internal
