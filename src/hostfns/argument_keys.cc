#include "hostfns/argument_keys.h"

#include <algorithm>
#include <array>
#include <limits>
#include <ranges>

#include "base/model/arguments.h"
#include "base/text/nearest.h"
#include "base/text/utf8.h"
#include "base/value/parts.h"
#include "hostfns/schema_shapes.h"
#include "runsdk/plain_json.h"

namespace runsdk::internal {
namespace {

using MemberList = std::vector<std::pair<std::string, Value>>;

bool IsContainer(Value::Kind kind) {
  return kind == Value::Kind::kObject || kind == Value::Kind::kArray || kind == Value::Kind::kSet ||
         kind == Value::Kind::kMap;
}

bool AnyPart(const SchemaShape& shape, const std::function<bool(const SchemaPart&)>& test) {
  return std::ranges::any_of(shape, [&](const SchemaForm& form) {
    return std::ranges::any_of(form, [&](const SchemaPart* part) { return test(*part); });
  });
}

bool Takes(const SchemaForm& form, std::string_view key) {
  return std::ranges::none_of(form, &SchemaPart::lists_properties) ||
         std::ranges::any_of(form, [&](const SchemaPart* part) {
           return part->allows_other_keys || part->properties.contains(key) ||
                  part->more_keys.contains(key);
         });
}

// Calls `visit` with the position of each argument, the argument, and the shapes of its schema.
void ForEachArgument(
    const HostFunction& function, const Value& args,
    const std::function<void(size_t, const Value&, SchemaShapes&, const SchemaShape&)>& visit) {
  const Value& list = function.parameters_schema;
  const std::vector<Value> schemas = ListIn(list, "prefixItems");
  size_t at = 0;
  args.ForEachElement([&](const Value& argument) {
    const Value schema = at < schemas.size() ? schemas[at] : list["items"];
    SchemaShapes shapes(schema, list);
    visit(at++, argument, shapes, shapes.Of(schema));
  });
}

// Goes down one argument. Each method gives nothing if it has dropped no key.
class KeyWalk {
 public:
  KeyWalk(SchemaShapes& shapes, UnknownKeys unknown) : shapes_(shapes), unknown_(unknown) {}

  std::optional<Value> Visit(const Value& value, const SchemaShape& declared) {
    const Value::Kind kind = value.kind();
    if (!IsContainer(kind)) return std::nullopt;
    const SchemaShape shape = FormsOfKind(declared, kind);
    const auto is_left = [](const SchemaPart& part) { return part.checks_own_keys; };
    if (SaysNothing(shape) || AnyPart(shape, is_left)) return std::nullopt;
    return kind == Value::Kind::kObject ? VisitObject(value, shape) : VisitElements(value, shape);
  }

 private:
  std::optional<Value> VisitElements(const Value& list, const SchemaShape& shape) {
    const auto has_items = [](const SchemaPart& part) {
      return !part.first_items.empty() || !part.items.is_undefined() || !part.others.is_undefined();
    };
    if (!AnyPart(shape, has_items)) return std::nullopt;
    const bool is_map = list.kind() == Value::Kind::kMap;
    const bool is_tuple =
        AnyPart(shape, [](const auto& part) { return !part.first_items.empty(); });
    SchemaShape of_element = is_map ? shapes_.OfMember(shape, "") : shapes_.OfElement(shape, 0);
    std::map<size_t, Value> changed;
    size_t at = 0;
    list.ForEachElement([&](const Value& element) {
      if (is_tuple) of_element = shapes_.OfElement(shape, at);
      AtStep(at, [&] {
        if (auto kept = Visit(is_map ? element[1] : element, of_element)) changed[at] = *kept;
      });
      ++at;
    });
    // In a Set or a Map, it is left to the function's own check to drop them.
    if (changed.empty() || list.kind() != Value::Kind::kArray) return std::nullopt;
    auto elements = list.As<std::vector<Value>>();
    for (const auto& [position, element] : changed) elements[position] = element;
    return Value(elements);
  }

  std::optional<Value> VisitObject(const Value& object, const SchemaShape& declared) {
    const auto has_members = [](const SchemaPart& part) {
      return part.lists_properties || !part.others.is_undefined();
    };
    if (!AnyPart(declared, has_members)) return std::nullopt;
    MemberList members;
    object.ForEachMember([&](std::string_view key, const Value& member) {
      if (!member.is_undefined()) members.emplace_back(key, member);
    });
    const SchemaShape shape = declared.size() == 1 ? declared : BestForms(members, declared);
    bool changed = false;
    for (auto& [key, member] : members) {
      AtStep(key, [&] {
        const std::optional<Value> kept = VisitMember(key, member, shape);
        changed |= kept.has_value();
        member = kept.value_or(member);
      });
    }
    if (!changed) return std::nullopt;
    ValueWriter out;
    out.BeginObject();
    for (const auto& [key, member] : members) {
      if (!member.is_undefined()) out.Key(key).Append(member);
    }
    return out.EndObject().Finish();
  }

  // Gives `undefined` for a member that is dropped.
  std::optional<Value> VisitMember(const std::string& key, const Value& member,
                                   const SchemaShape& shape) {
    const auto takes = [&](const SchemaForm& form) { return Takes(form, key); };
    if (std::ranges::any_of(shape, takes)) {
      if (!IsContainer(member.kind())) return std::nullopt;
      SchemaShape taking;
      std::ranges::copy_if(shape, std::back_inserter(taking), takes);
      return Visit(member, shapes_.OfMember(taking, key));
    }
    if (unknown_ == UnknownKeys::kDrop) return Value();
    std::vector<std::string_view> names;
    for (const SchemaPart* part : shape | std::views::join) {
      for (const auto& [name, schema] : part->properties) names.push_back(name);
    }
    throw ValueMismatch("no such field; " + AdviceOnKey(key, names));
  }

  // The branches of a union whose constants and required keys the object fits best. A key of
  // another branch is unknown, since a validator would drop it without a word.
  SchemaShape BestForms(const MemberList& members, const SchemaShape& shape) {
    using Misfit = std::array<size_t, 2>;
    SchemaShape best;
    Misfit least{std::numeric_limits<size_t>::max()};
    for (const SchemaForm& form : shape) {
      Misfit misfit{};
      for (const auto& [key, member] : members) {
        if (IsNoChoice(member, key, form)) ++misfit[0];
      }
      for (const SchemaPart* part : form) {
        for (const std::string& key : part->required)
          misfit[1] +=
              std::ranges::count(members, key, &MemberList::value_type::first) == 0 ? 1U : 0U;
      }
      if (misfit < least) best.clear();
      if (misfit <= least) best.push_back(form);
      least = std::min(least, misfit);
    }
    return best;
  }

  // Whether the member is none of the constants that tell this branch from the others.
  bool IsNoChoice(const Value& member, const std::string& key, const SchemaForm& form) {
    const auto excludes = [&](const SchemaPart* part) {
      return !part->choices.empty() && std::ranges::count(part->choices, member) == 0;
    };
    return std::ranges::all_of(shapes_.OfMember({form}, key), [&](const SchemaForm& of_member) {
      return std::ranges::any_of(of_member, excludes);
    });
  }

  SchemaShapes& shapes_;
  UnknownKeys unknown_;
};

void FindDecimals(const Value& value, SchemaShapes& shapes, const SchemaShape& declared,
                  std::vector<std::string>& path, Places& found) {
  const Value::Kind kind = value.kind();
  if (kind != Value::Kind::kString && kind != Value::Kind::kArray && kind != Value::Kind::kObject)
    return;
  const SchemaShape shape = FormsOfKind(declared, kind);
  if (SaysNothing(shape)) return;
  const auto go_down = [&](std::string step, const Value& part, const SchemaShape& of_part) {
    path.push_back(std::move(step));
    FindDecimals(part, shapes, of_part, path, found);
    path.pop_back();
  };
  if (kind == Value::Kind::kString) {
    if (AnyPart(shape, [](const SchemaPart& part) { return part.is_decimal; }))
      found.push_back(path);
  } else if (kind == Value::Kind::kArray) {
    size_t at = 0;
    value.ForEachElement([&](const Value& element) {
      go_down(std::to_string(at), element, shapes.OfElement(shape, at));
      ++at;
    });
  } else {
    value.ForEachMember([&](std::string_view key, const Value& member) {
      go_down(std::string(key), member, shapes.OfMember(shape, key));
    });
  }
}

bool Mentions(const Value& value, std::string_view text) {
  return value.text().find(text) != std::string_view::npos;
}

}  // namespace

// To name an unrelated field as the nearest would steer a model to it.
std::string AdviceOnKey(std::string_view key, const std::vector<std::string_view>& names) {
  static constexpr size_t kMostListed = 10;
  if (names.empty()) return "the object takes none";
  const auto quoted = [](std::string_view name) { return "\"" + Excerpt(name, 100) + "\""; };
  const std::string_view nearest = Nearest(key, names);
  if (IsNear(key, nearest)) return "the nearest is " + quoted(nearest);
  std::set<std::string_view> others(names.begin(), names.end());
  others.erase(nearest);
  std::string text = "there are " + quoted(nearest);
  for (const std::string_view name : others | std::views::take(kMostListed - 1))
    text += ", " + quoted(name);
  return others.size() < kMostListed ? text : text + " and more";
}

Value WithoutUnknownKeys(const HostFunction& function, const Value& args) {
  if (!Mentions(function.parameters_schema, R"("properties")") || !Mentions(args, "{")) return args;
  std::vector<Value> kept;
  bool changed = false;
  ForEachArgument(
      function, args, [&](size_t at, const Value& one, auto& shapes, const auto& shape) {
        try {
          const auto without = KeyWalk(shapes, function.options.unknown_keys).Visit(one, shape);
          changed |= without.has_value();
          kept.push_back(without.value_or(one));
        } catch (const ValueMismatch& mismatch) {
          throw mismatch.At(detail::ParameterName(function.options.parameters, at));
        }
      });
  return changed ? Value(kept) : args;
}

Places DecimalPlaces(const HostFunction& function, const Value& args) {
  Places found;
  if (!Mentions(function.parameters_schema, R"("format":"decimal")")) return found;
  const auto names = ParameterNames(function);
  const bool stands_in = NameArguments(names, args) == args[0];
  ForEachArgument(function, args,
                  [&](size_t at, const Value& one, auto& shapes, const auto& shape) {
                    std::vector<std::string> path;
                    if (!stands_in)
                      path.push_back(at < names.size() ? names[at] : std::to_string(at));
                    FindDecimals(one, shapes, shape, path, found);
                  });
  return found;
}

}  // namespace runsdk::internal
