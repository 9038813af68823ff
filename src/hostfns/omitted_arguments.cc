#include "hostfns/omitted_arguments.h"

#include <algorithm>
#include <vector>

#include "hostfns/schema_shapes.h"
#include "runsdk/convert.h"
#include "runsdk/plain_json.h"

namespace runsdk::internal {
namespace {

size_t MinItemsOf(const Value& list) {
  return MemberOf(list, "minItems").As<std::optional<size_t>>().value_or(0);
}

// A record with free keys does not count, since nothing says that it means anything when empty.
bool HasOnlyOptionalMembers(const Value& schema, const Value& list) {
  SchemaShapes shapes(schema, list);
  const SchemaShape forms = FormsOfKind(shapes.Of(schema), Value::Kind::kObject);
  return std::ranges::any_of(forms, [](const SchemaForm& form) {
    return std::ranges::any_of(form, &SchemaPart::lists_properties) &&
           std::ranges::all_of(form, [](const SchemaPart* part) { return part->required.empty(); });
  });
}

}  // namespace

size_t RequiredArguments(const Value& parameters_schema) {
  const std::vector<Value> schemas = ListIn(parameters_schema, "prefixItems");
  size_t required = std::min(MinItemsOf(parameters_schema), schemas.size());
  for (; required > 0; --required) {
    const Value& last = schemas[required - 1];
    if (MemberOf(last, "x-runsdk-takes") != "undefined" &&
        !HasOnlyOptionalMembers(last, parameters_schema))
      break;
  }
  return required;
}

std::optional<Value> WithOmittedObjects(const Value& parameters_schema, const Value& args) {
  const size_t least = MinItemsOf(parameters_schema);
  if (least == 0 || !args[least - 1].is_undefined()) return std::nullopt;
  const std::vector<Value> schemas = ListIn(parameters_schema, "prefixItems");
  if (schemas.size() < least) return std::nullopt;
  auto filled = args.As<std::vector<Value>>();
  filled.resize(std::max(filled.size(), least));
  for (size_t count = least; count > 0 && filled[count - 1].is_undefined(); --count) {
    if (!HasOnlyOptionalMembers(schemas[count - 1], parameters_schema)) return std::nullopt;
    filled[count - 1] = Value::Object();
  }
  return Value(filled);
}

}  // namespace runsdk::internal
