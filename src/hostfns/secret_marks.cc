#include "hostfns/secret_marks.h"

#include <algorithm>
#include <set>
#include <span>

#include "base/model/arguments.h"
#include "base/model/secrets.h"
#include "runsdk/plain_json.h"

namespace runsdk::internal {
namespace {

using Kind = Value::Kind;

constexpr int kMaxVisits = 10'000;
constexpr size_t kMaxDepth = 16;

// Looks for paths in one JSON Schema. After too many visits, every path counts as possible.
class Schema {
 public:
  explicit Schema(Value root) : root_(std::move(root)) {}

  bool MayHave(std::span<const std::string> steps) { return MayHave(root_, steps); }
  void FindWriteOnly(const std::string& path, std::set<std::string>& found) {
    Find(root_, path, 0, found);
  }

 private:
  // The schemas that `schema` refers to or is made of.
  std::vector<Value> PartsOf(const Value& schema) const {
    std::vector<Value> parts;
    for (const char* key : {"anyOf", "oneOf", "allOf"})
      std::ranges::move(ListIn(schema, key), std::back_inserter(parts));
    if (const Value reference = MemberOf(schema, "$ref"); reference.kind() == Kind::kString) {
      auto pointer = reference.As<std::string>();
      std::ranges::replace(pointer, '/', '.');
      parts.push_back(ValueAt(Value::Object({{"#", root_}}), StepsOfPath(pointer)));
    }
    return parts;
  }

  bool MayHave(const Value& schema, std::span<const std::string> steps) {
    if (steps.empty() || ++visits_ > kMaxVisits / 10) return true;
    const Value properties = MemberOf(schema, "properties");
    if (const Value member = MemberOf(properties, steps[0]); !member.is_undefined())
      return MayHave(member, steps.subspan(1));
    if (const auto parts = PartsOf(schema); !parts.empty())
      return std::ranges::any_of(parts, [&](const Value& part) { return MayHave(part, steps); });
    const Value type = MemberOf(schema, "type");
    if (type == "array")
      return MayHave(MemberOf(schema, "items"), steps.subspan(PositionOf(steps[0]) ? 1 : 0));
    if (type == "object") {
      const Value others = MemberOf(schema, "additionalProperties");
      return properties.is_undefined() || !(others.is_undefined() || others == false);
    }
    return type.kind() != Kind::kString;
  }

  void Find(const Value& schema, const std::string& path, size_t depth,
            std::set<std::string>& found) {
    if (schema.kind() != Kind::kObject || depth > kMaxDepth || ++visits_ > kMaxVisits) return;
    if (schema["writeOnly"] == true) found.insert(path);
    for (const Value& part : PartsOf(schema)) Find(part, path, depth + 1, found);
    Find(schema["items"], path, depth + 1, found);
    // No path names the members of a map or a tuple one by one, so all of it is secret.
    std::set<std::string> inside;
    Find(schema["additionalProperties"], path, depth + 1, inside);
    for (const Value& item : ListIn(schema, "prefixItems")) Find(item, path, depth + 1, inside);
    if (!inside.empty()) found.insert(path);
    if (schema["properties"].kind() != Kind::kObject) return;
    schema["properties"].ForEachMember([&](std::string_view key, const Value& member) {
      const bool has_path = !key.empty() && key.find_first_of(".*[") == std::string_view::npos;
      Find(member, has_path ? path + "." + std::string(key) : path, depth + 1, found);
    });
  }

  Value root_;
  int visits_ = 0;
};

}  // namespace

void CompleteSecrets(const std::string& name, HostFunction& function) {
  const std::vector<Value> parameters = ListIn(function.parameters_schema, "prefixItems");
  const auto in_args = [&](const std::vector<std::string>& steps) {
    const auto position = PositionOf(steps[0]);
    if (position)
      return *position >= parameters.size() ||
             Schema(parameters[*position]).MayHave(std::span(steps).subspan(1));
    return parameters.empty() || std::ranges::any_of(parameters, [&](const Value& one) {
             return Schema(one).MayHave(steps);
           });
  };
  const auto in_result = [&](const std::vector<std::string>& steps) {
    return Schema(function.result_schema).MayHave(steps);
  };
  std::vector<std::string>& marks = function.options.secret;
  for (const std::string& mark : marks) {
    const SecretPlaces places = SecretPlacesOf(name, ParameterNames(function), {&mark, 1});
    if (std::ranges::any_of(places.args, in_args) || std::ranges::any_of(places.result, in_result))
      continue;
    throw Error(code::kInvalidOption,
                "the secret \"" + mark + "\" of " + name + " is no field that its types have");
  }
  std::set<std::string> found;
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].text().find("\"writeOnly\"") != std::string_view::npos)
      Schema(parameters[i]).FindWriteOnly(std::to_string(i), found);
  }
  marks.insert(marks.end(), found.begin(), found.end());
}

}  // namespace runsdk::internal
