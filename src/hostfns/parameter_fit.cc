// Checks that a function's `approval` or `simulate` can read all the arguments that the function
// accepts. FunctionOptions erases their C++ types, so the check compares the types' schemas. It
// refuses only a mismatch that the schemas prove: a schema that names no type fits every other.

#include <algorithm>

#include "base/value/parts.h"
#include "runsdk/plain_json.h"
#include "runsdk/signature.h"

namespace runsdk::detail {
namespace {

// Empty if the schema does not say, as for a Value.
std::string TypeNamedBy(const Value& schema) {
  const std::string special = TextIn(schema, "x-runsdk");
  return special.empty() ? TextIn(schema, "type") : special;
}

std::string DescribeSchema(const Value& schema) {
  std::string choices;
  for (const Value& choice : ListIn(schema, "enum"))
    choices += (choices.empty() ? "" : " or ") + std::string(choice.text());
  for (const Value& choice : ListIn(schema, "anyOf"))
    choices += (choices.empty() ? "" : " or ") + DescribeSchema(choice);
  return choices.empty() ? TypeNamedBy(schema) : choices;
}

// The checks throw ValueMismatch if a value that `given` allows may not be allowed by `taken`.
// `given` is from the function, and `taken` from the option.
class FitCheck {
 public:
  explicit FitCheck(std::string option) : option_(std::move(option)) {}

  void Check(const Value& given, const Value& taken) const {
    const std::vector<Value> given_choices = ListIn(given, "anyOf");
    for (const Value& choice : given_choices) {
      if (!TypeFits(choice, taken)) throw Differs(given, taken);
      Check(choice, taken);
    }
    if (!given_choices.empty()) return;
    if (!TypeFits(given, taken)) throw Differs(given, taken);

    Result<bool> fitted = true;
    for (const Value& choice : ListIn(taken, "anyOf")) {
      if (!TypeFits(given, choice)) continue;
      fitted = Result<bool>::Of([&] { return Check(given, choice), true; });
      if (fitted.ok()) break;
    }
    fitted.value();

    if (TypeNamedBy(given) != TypeNamedBy(taken)) return;
    if (TypeNamedBy(given) == "array") Check(MemberOf(given, "items"), MemberOf(taken, "items"));
    if (TypeNamedBy(given) == "object") CheckFields(given, taken);
  }

  // For a parameter that only the option has.
  void CheckMayBeAbsent(const Value& taken) const {
    if (!TypeFits(TypeSchema("null"), taken)) throw Needs();
  }

  ValueMismatch Lacks() const {
    return ValueMismatch("the function has it, but " + option_ + " does not");
  }

 private:
  // Does not look inside arrays and objects.
  static bool TypeFits(const Value& given, const Value& taken) {
    if (const auto choices = ListIn(taken, "anyOf"); !choices.empty())
      return std::ranges::any_of(choices, [&](const Value& one) { return TypeFits(given, one); });
    const std::string from = TypeNamedBy(given);
    const std::string to = TypeNamedBy(taken);
    if (from.empty() || to.empty()) return true;
    if (from != to && !(from == "integer" && to == "number")) return false;
    const std::vector<Value> allowed = ListIn(taken, "enum");
    const std::vector<Value> possible = ListIn(given, "enum");
    const auto is_allowed = [&](const Value& one) { return std::ranges::count(allowed, one) > 0; };
    return allowed.empty() || (!possible.empty() && std::ranges::all_of(possible, is_allowed));
  }

  void CheckFields(const Value& given, const Value& taken) const {
    const Value given_fields = MemberOf(given, "properties");
    const Value taken_fields = MemberOf(taken, "properties");
    const Value other_fields = MemberOf(taken, "additionalProperties");
    if (given_fields.kind() != Value::Kind::kObject)
      return Check(MemberOf(given, "additionalProperties"), other_fields);
    given_fields.ForEachMember([&](std::string_view key, const Value& field) {
      internal::AtStep(key, [&] {
        const Value counterpart = MemberOf(taken_fields, key);
        if (counterpart.is_undefined() && other_fields == false) throw Lacks();
        Check(field, counterpart.is_undefined() ? other_fields : counterpart);
      });
    });
    for (const Value& required : ListIn(taken, "required")) {
      const auto key = required.As<std::string>();
      if (MemberOf(given_fields, key).is_undefined()) throw Needs().At(key);
    }
  }

  ValueMismatch Needs() const {
    return ValueMismatch(option_ + " needs it, but the function does not have it");
  }

  ValueMismatch Differs(const Value& given, const Value& taken) const {
    return ValueMismatch("the function takes " + DescribeSchema(given) + ", but " + option_ +
                         " takes " + DescribeSchema(taken));
  }

  std::string option_;
};

}  // namespace

void CheckParametersFit(const std::string& name, std::span<const std::string> names,
                        const Value& function_schema, const char* option,
                        const Value& option_schema) {
  if (function_schema.is_undefined() || option_schema.is_undefined()) return;
  const std::vector<Value> given = ListIn(function_schema, "prefixItems");
  const std::vector<Value> taken = ListIn(option_schema, "prefixItems");
  const std::string quoted = "`" + std::string(option) + "`";
  const FitCheck fit(quoted);
  for (size_t i = 0; i < std::max(given.size(), taken.size()); ++i) {
    try {
      if (i >= taken.size()) throw fit.Lacks();
      if (i >= given.size()) {
        fit.CheckMayBeAbsent(taken[i]);
      } else {
        fit.Check(given[i], taken[i]);
      }
    } catch (const ValueMismatch& mismatch) {
      throw Error(code::kInvalidOption,
                  "the " + quoted + " of " + name + " does not fit the parameter " +
                      mismatch.At(ParameterName(names, i)).what() + ". Give " + quoted +
                      " the function's parameters, or one runsdk::Arguments");
    }
  }
}

}  // namespace runsdk::detail
