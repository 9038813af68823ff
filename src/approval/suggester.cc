#include "approval/suggester.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "approval/trial.h"
#include "base/model/secrets.h"
#include "base/text/strings.h"
#include "base/text/utf8.h"
#include "runsdk/text.h"

namespace runsdk::internal {
namespace {

constexpr int kDeepestPath = 3;
constexpr size_t kFewChoices = 5;
constexpr size_t kMaxChoices = 50;
constexpr size_t kLongestText = 200;
constexpr size_t kMostPaths = 100;

// Whatever a script wrote stays inside the quotes, and can be seen there.
std::string Quoted(std::string_view text) {
  std::string out = "\"";
  while (!text.empty()) {
    const CodePoint point = FirstCodePoint(text);
    const std::string_view bytes = text.substr(0, std::max<size_t>(point.length, 1));
    text.remove_prefix(bytes.size());
    if (point.value < ' ' || VisibleText(bytes) != bytes) {
      std::array<char, 8> digits{};
      const std::string hex(
          digits.data(),
          std::to_chars(digits.begin(), digits.end(), uint32_t{point.value}, 16).ptr);
      out += "\\U" + std::string(8 - hex.size(), '0') + hex;
    } else {
      out.append(bytes == "\"" || bytes == "\\" ? "\\" : "") += bytes;
    }
  }
  return out + "\"";
}

std::string ListText(const std::set<std::string>& texts) {
  const std::string out = Join(texts, ", ", Quoted);
  return texts.size() == 1 ? out : "[" + out + "]";
}

std::string ChoiceText(const std::set<std::string>& texts) {
  const std::string list = ListText(texts);
  return list.find('*') == std::string::npos ? list : "{ one_of = " + list + " }";
}

std::string NumberText(double number) {
  std::array<char, 32> digits{};
  const bool small = std::abs(number) < 1e15;
  return {
      digits.data(),
      (small ? std::to_chars(digits.begin(), digits.end(), number, std::chars_format::general)
             : std::to_chars(digits.begin(), digits.end(), number, std::chars_format::scientific))
          .ptr};
}

using Leaves = std::map<std::string, std::vector<Scalar>>;

void AddLeaves(const Value& object, const std::string& prefix, int depth, Leaves& leaves) {
  object.ForEachMember([&](std::string_view key, const Value& member) {
    const std::string path = prefix + std::string(key);
    if (leaves.size() >= kMostPaths && !leaves.contains(path)) return;
    const bool has_path = !key.empty() && key != "*" && key.find('.') == std::string_view::npos;
    if (has_path && member.kind() == Value::Kind::kObject && depth < kDeepestPath)
      return AddLeaves(member, path + ".", depth + 1, leaves);
    leaves[path].push_back(has_path && member != kRedacted ? ScalarOf(member) : Scalar());
  });
}

// Gives nothing if the texts have too little in common.
std::string BoundOfTexts(const std::vector<Scalar>& values) {
  std::set<std::string> texts;
  for (const Scalar& value : values) texts.insert(std::get<std::string>(value));
  const bool are_short =
      std::ranges::all_of(texts, [](const auto& text) { return text.size() <= kLongestText; });
  if (are_short && texts.size() <= kFewChoices && texts.size() < values.size())
    return ChoiceText(texts);
  const std::string& first = *texts.begin();
  std::string start(first.begin(), std::ranges::mismatch(first, *texts.rbegin()).in1);
  start.resize(std::min({start.size(), start.find('*'), kLongestText}));
  start.resize(start.find_last_of("/-_:@ ") + 1);
  const auto all_fit = [&](const std::string& glob) {
    return std::ranges::all_of(texts, [&](const auto& text) {
      return IsPlainPath(text) && FitOfGlob(glob, text) == Fit::kYes;
    });
  };
  const size_t at = first.rfind('@');
  const std::string domain = at == std::string::npos ? "" : first.substr(at, kLongestText);
  for (const std::string& glob : {"*" + domain, start + "*", start + "**"}) {
    const bool narrow = glob.find_first_not_of('*') != std::string::npos &&
                        domain.find('*') == std::string::npos &&
                        glob.find_first_of("{[\\?") == std::string::npos;
    if (narrow && IsUtf8(glob) && all_fit(glob)) return "{ glob = " + Quoted(glob) + " }";
  }
  return are_short && texts.size() <= kMaxChoices ? ChoiceText(texts) : "";
}

std::string BoundOf(const std::vector<Scalar>& values, size_t calls) {
  const size_t type = values[0].index();
  if (values.size() < calls ||
      std::ranges::any_of(values, [&](const Scalar& one) { return one.index() != type; }))
    return "";
  if (type == kString) return BoundOfTexts(values);
  const auto [least, most] = std::ranges::minmax(values);
  if (type == kBoolean && least == most) return std::get<bool>(least) ? "true" : "false";
  if (type != kNumber) return "";
  const std::string low = NumberText(std::get<double>(least));
  return least == most ? low
                       : "{ min = " + low + ", max = " + NumberText(std::get<double>(most)) + " }";
}

// `free` gets the paths that it has no bound for.
std::string ArgsText(const std::vector<PolicyCall>& calls, std::set<std::string>& free) {
  Leaves leaves;
  for (const PolicyCall& call : calls) AddLeaves(call.arguments, "", 1, leaves);
  std::string text;
  for (const auto& [path, values] : leaves) {
    const std::string bound = BoundOf(values, calls.size());
    const bool bare = std::ranges::all_of(
        path, [](unsigned char c) { return c < 0x80 && (std::isalnum(c) != 0 || c == '_'); });
    if (bound.empty()) free.insert(path);
    if (!bound.empty()) text += "args." + (bare ? path : Quoted(path)) + " = " + bound + "\n";
  }
  return text + (free.empty() ? "" : "# It lets any value through for " + ListText(free) + ".\n");
}

}  // namespace

Suggester::Suggester(const SuggestOptions& options) : options_(options) {
  if (options.min_approvals < 1)
    throw Error(code::kInvalidOption, "the least number of approvals must be 1 or more");
}

void Suggester::Add(const Value& receipt) {
  if (receipt["kind"] != Receipt::Kind::kDecision || receipt["function"] == "plan") return;
  const Value details = receipt["details"];
  if (details["requestKind"] != RequestKind::kApproval) return;
  const PolicyCall call = CallOfReceipt(receipt);
  // One who edits the arguments did not want them.
  if (receipt["result"] == Action::kDeny || details["edited"] == true)
    return denied_[call.function].push_back(call);
  // What takes named approvers, or is over a budget, is meant to ask.
  if (receipt["result"] != Action::kApprove || !details["grant"].is_undefined() ||
      details["approvers"] != Value::Array() || details["overBudget"] == true) {
    return;
  }
  Group& group = groups_[{call.function, call.principal.empty(), call.scope.empty()}];
  group.approved.push_back(call);
  for (const auto& rule : details["rules"].As<std::vector<std::string>>()) group.rules.insert(rule);
}

std::string Suggester::DraftOf(const Group& group, const std::string& name) const {
  const std::string& function = group.approved[0].function;
  const std::string heading = "# Calls of " + Quoted(function) + " were approved " +
                              std::to_string(group.approved.size()) + " times";
  std::string rule = "[[rule]]\nname = " + Quoted(name) +
                     "\nverdict = \"allow\"\nfunction = " + Quoted(function) + "\n";
  for (const auto& [key, field] :
       {std::pair("principal", &PolicyCall::principal), std::pair("scope", &PolicyCall::scope)}) {
    std::set<std::string> names;
    for (const PolicyCall& call : group.approved) names.insert(call.*field);
    if (std::ranges::any_of(names,
                            [](const auto& one) { return one.find('*') != std::string::npos; }))
      return heading + ", but a rule would take the * in a " + key + " for a pattern.\n";
    if (!names.begin()->empty()) rule += key + (" = " + ListText(names)) + "\n";
  }
  std::set<std::string> free;
  auto policy =
      Result<Policy>::Of([&] { return Policy::Parse(rule += ArgsText(group.approved, free)); });
  if (!policy.ok()) return heading + ", but no rule can describe them.\n";
  if (!free.empty() && group.approved[0].effect == Effect::kDestructive)
    return heading + ", but they are destructive, and have too little in common in " +
           ListText(free) + ".\n";
  const auto allows = [&](const PolicyCall& call) {
    return policy.value().Judge(call).kind == Verdict::Kind::kAllow;
  };
  if (const auto denied = denied_.find(function);
      denied != denied_.end() && std::ranges::any_of(denied->second, allows))
    return heading + ", but a rule for them would also allow one that was denied or edited.\n";
  return heading + ".\n" +
         (group.rules.empty() ? ""
                              : "# Asking beats allowing, so also narrow what asked: " +
                                    ListText(group.rules) + ".\n") +
         rule;
}

std::string Suggester::Draft() const {
  std::string text;
  std::map<std::string, int> named;
  for (const auto& [key, group] : groups_) {
    if (std::ssize(group.approved) < options_.min_approvals) continue;
    const int count = ++named[std::get<0>(key)];
    text += "\n" + DraftOf(group, "usual " + std::get<0>(key) +
                                      (count > 1 ? " " + std::to_string(count) : ""));
  }
  if (text.empty())
    return "# No function's calls were approved " + std::to_string(options_.min_approvals) +
           " times or more.\n";
  return "# A draft, which nothing has applied. No rule lifts a function's own `approval`.\n" +
         text;
}

}  // namespace runsdk::internal
