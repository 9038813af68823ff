#include "hostfns/keywords.h"

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "base/model/arguments.h"
#include "base/text/utf8.h"
#include "base/value/parts.h"
#include "hostfns/argument_keys.h"
#include "runsdk/plain_json.h"

namespace runsdk::internal {
namespace {

using NamedArguments = std::map<std::string, Value, std::less<>>;

// Empty unless the function takes arguments by name.
std::vector<Value> KeywordRules(const HostFunction& function) {
  std::vector<Value> rules = ListIn(function.parameters_schema, "x-runsdk-keywords");
  if (rules.size() != function.options.parameters.size()) rules.clear();
  return rules;
}

// One call whose last argument, at the position `at`, is an object with these members.
class LastObject {
 public:
  LastObject(const HostFunction& function, std::span<const Value> rules, size_t at,
             NamedArguments members)
      : function_(function), rules_(rules), at_(at), members_(std::move(members)) {
    std::erase_if(members_, [&](const auto& member) {
      return member.second.is_undefined() && !PositionNamed(member.first);
    });
  }

  bool NamesArguments(ArgumentSource source) const {
    const Value& rule = rules_[at_];
    if (rule["kind"] == "position") return false;
    const auto is_name = [&](const auto& member) {
      return PositionNamed(member.first).has_value();
    };
    const bool all_are_names = std::ranges::all_of(members_, is_name);
    if (at_ == FirstKeywordOnly(function_) && source != ArgumentSource::kEdit &&
        (source == ArgumentSource::kScript || all_are_names || drops()))
      return true;
    if (members_.empty()) return rule["objects"] == false;
    if (std::ranges::none_of(members_, is_name)) return false;
    const auto is_required = [](const Value& later) { return later["required"] == true; };
    if (rule["objects"] == false || std::ranges::any_of(rules_.subspan(at_ + 1), is_required))
      return true;
    if (!all_are_names) return false;
    // Data hardly ever has the name of its own parameter and that of another as its only keys.
    if (rule["objects"] == true)
      return members_.size() > 1 && members_.contains(function_.options.parameters[at_]);
    const std::vector<Value> keys = ListIn(rule, "objects");
    return std::ranges::any_of(members_, [&](const auto& member) {
      return std::ranges::count(keys, Value(member.first)) == 0;
    });
  }

  // Puts the members in the place of the object, which is the last of `args`.
  void Spread(std::vector<Value>& args) const {
    const std::vector<std::string>& names = function_.options.parameters;
    args.pop_back();
    for (const auto& [name, value] : members_) {
      const std::optional<size_t> position = PositionNamed(name);
      if (!position && drops()) continue;
      if (!position) {
        const std::vector<std::string_view> rest(names.begin() + static_cast<ptrdiff_t>(at_),
                                                 names.end());
        throw ValueMismatch("no such parameter; " + AdviceOnKey(name, rest)).At(Excerpt(name, 100));
      }
      if (*position < at_) throw ValueMismatch("it is given twice").At(name);
      if (value.is_undefined() && rules_[*position]["required"] != true) continue;
      args.resize(std::max(args.size(), *position + 1));
      args[*position] = value;
    }
    for (size_t i = at_; i < names.size(); ++i) {
      if (rules_[i]["required"] == true && !members_.contains(names[i]))
        throw ValueMismatch("it is missing").At(names[i]);
    }
  }

 private:
  bool drops() const { return function_.options.unknown_keys == UnknownKeys::kDrop; }

  std::optional<size_t> PositionNamed(std::string_view name) const {
    const std::vector<std::string>& names = function_.options.parameters;
    const auto position = static_cast<size_t>(std::ranges::find(names, name) - names.begin());
    if (position == names.size() || rules_[position]["kind"] == "position") return std::nullopt;
    return position;
  }

  const HostFunction& function_;
  std::span<const Value> rules_;
  size_t at_;
  NamedArguments members_;
};

}  // namespace

Value ByPosition(const HostFunction& function, const Value& args, ArgumentSource source) {
  if (args.text().find('{') == std::string_view::npos) return args;
  const std::vector<Value> rules = KeywordRules(function);
  if (rules.empty()) return args;
  auto list = args.As<std::vector<Value>>();
  if (list.empty() || list.size() > rules.size() || list.back().kind() != Value::Kind::kObject)
    return args;
  auto members = Result<NamedArguments>::Of([&] { return MembersByKey(list.back()); });
  // An object that is cyclic, or has a key that is not Unicode, can only be one parameter's value.
  if (!members.ok()) return args;
  const LastObject last(function, rules, list.size() - 1, std::move(members.value()));
  if (!last.NamesArguments(source)) return args;
  last.Spread(list);
  return Value(list);
}

std::optional<size_t> FirstKeywordOnly(const HostFunction& function) {
  const std::vector<Value> rules = KeywordRules(function);
  const auto first =
      std::ranges::find_if(rules, [](const Value& rule) { return rule["kind"] == "keyword"; });
  if (first == rules.end()) return std::nullopt;
  return static_cast<size_t>(first - rules.begin());
}

bool IsRequiredKeyword(const HostFunction& function, size_t position) {
  return KeywordRules(function).at(position)["required"] == true;
}

void AddNamedPlaces(const HostFunction& function, Places& places) {
  const std::vector<Value> rules = KeywordRules(function);
  for (size_t i = 0, count = places.size(); i < count; ++i) {
    const std::optional<size_t> position = PositionOf(places[i][0]);
    if (!position || *position >= rules.size()) continue;
    const bool takes_objects = rules[*position]["objects"] != false;
    std::vector<std::string> named = {std::string(takes_objects ? kByName : kByNameIfObject),
                                      places[i][0], function.options.parameters[*position]};
    named.insert(named.end(), places[i].begin() + 1, places[i].end());
    places.push_back(std::move(named));
  }
}

}  // namespace runsdk::internal
