#include "capabilities/openapi/arguments.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <exception>
#include <map>

#include "base/text/strings.h"
#include "base/value/parts.h"
#include "base/value/sketch.h"
#include "runsdk/convert.h"
#include "runsdk/plain_json.h"

namespace runsdk::internal::openapi {
namespace {

using ValueKind = Value::Kind;

// Bytes become base64, as JSON needs, unless they are a file.
Value AsSent(const Value& value, bool keeps_files) {
  const ValueKind kind = value.kind();
  if (kind == ValueKind::kBytes || kind == ValueKind::kBlob) {
    if (keeps_files) return kind == ValueKind::kBlob ? Value(value.As<Blob>()) : value.As<Bytes>();
  } else if (kind == ValueKind::kArray) {
    return MapElements(value, [&](size_t at, const Value& element) {
      Value sent;
      AtStep(at, [&] { sent = AsSent(element, keeps_files); });
      return sent;
    });
  } else if (kind == ValueKind::kObject) {
    ValueWriter out;
    out.BeginObject();
    value.ForEachMember([&](std::string_view key, const Value& member) {
      if (!member.is_undefined())
        AtStep(key, [&] { out.Key(key).Append(AsSent(member, keeps_files)); });
    });
    return out.EndObject().Finish();
  }
  return value.text().starts_with('{') ? ParsePlainJson(PlainJson(value)) : value;
}

bool IsOfType(const Value& value, const Value& type) {
  switch (value.kind()) {
    case ValueKind::kNumber:
      return type == "number" ||
             (type == "integer" && std::trunc(value.As<double>()) == value.As<double>());
    case ValueKind::kBigInt:
      return type == "number" || type == "integer";
    case ValueKind::kString:
      return type == "string";
    case ValueKind::kBoolean:
      return type == "boolean";
    case ValueKind::kArray:
      return type == "array";
    case ValueKind::kObject:
      return type == "object";
    case ValueKind::kBytes:
      return type == "Uint8Array";
    case ValueKind::kBlob:
      return type == "Blob";
    default:
      return type == "null";
  }
}

void CheckType(const Value& value, const Value& type) {
  const auto types =
      type.kind() == ValueKind::kArray ? type.As<std::vector<Value>>() : std::vector{type};
  if (std::ranges::none_of(types, [&](const Value& one) { return IsOfType(value, one); })) {
    throw ValueMismatch::Expected(
        "the type " + Join(types, " or ", [](const Value& one) { return one.As<std::string>(); }),
        value);
  }
  // An id that has lost its last digits is the id of something else.
  if (value.kind() == ValueKind::kNumber && std::abs(value.As<double>()) >= 0x1p53 &&
      std::ranges::count(types, Value("number")) == 0)
    throw ValueMismatch("a number this large has lost digits; write it as a BigInt");
}

void CheckChoice(const Value& value, const Value& choices) {
  const auto is_same = [&](const Value& choice) {
    if (choice.kind() != value.kind()) return false;
    if (value.kind() == ValueKind::kString)
      return choice.As<std::string>() == value.As<std::string>();
    if (value.kind() == ValueKind::kNumber)
      return !choice.text().starts_with('{') && choice.As<double>() == value.As<double>();
    return value.kind() == ValueKind::kObject || value.kind() == ValueKind::kArray ||
           choice == value;
  };
  if (std::ranges::none_of(choices.As<std::vector<Value>>(), is_same))
    throw ValueMismatch("expected one of " + Sketch(choices, 300));
}

void CheckBound(double number, std::string_view keyword, const Value& bound) {
  const auto refuse_unless = [&](bool holds, const char* words) {
    if (!holds) throw ValueMismatch("expected a number " + (words + std::string(bound.text())));
  };
  if (keyword == "minimum") refuse_unless(number >= bound.As<double>(), "of at least ");
  if (keyword == "maximum") refuse_unless(number <= bound.As<double>(), "of at most ");
  if (keyword == "exclusiveMinimum") refuse_unless(number > bound.As<double>(), "above ");
  if (keyword == "exclusiveMaximum") refuse_unless(number < bound.As<double>(), "below ");
}

// Checks types, choices, bounds and required keys against a schema from SchemaLibrary. The runtime
// checks for unknown keys, and the rest is left to the server.
class InputCheck {
 public:
  // Unions within unions can take exponential time. When the steps are used up, the server decides.
  InputCheck(const Value& root, size_t input_bytes)
      : definitions_(MembersByKey(root["$defs"])), steps_left_(5000 + (10 * input_bytes)) {}

  void Check(const Value& value, const Value& schema, int depth) {
    static constexpr int kMaxDepth = 100;
    if (schema.kind() != ValueKind::kObject || depth > kMaxDepth || steps_left_ == 0) return;
    --steps_left_;
    schema.ForEachMember([&](std::string_view keyword, const Value& part) {
      if (keyword == "type" || keyword == "x-runsdk") {
        CheckType(value, part);
      } else if (keyword == "enum") {
        CheckChoice(value, part);
      } else if (keyword == "$ref") {
        CheckNamed(value, part.As<std::string>(), depth + 1);
      } else if (keyword == "allOf") {
        part.ForEachElement([&](const Value& one) { Check(value, one, depth + 1); });
      } else if (keyword == "anyOf" || keyword == "oneOf") {
        CheckAny(value, part, depth + 1);
      } else if (value.kind() == ValueKind::kNumber) {
        CheckBound(value.As<double>(), keyword, part);
      } else if (value.kind() == ValueKind::kBigInt) {
        CheckBound(std::strtod(PlainJson(value).c_str(), nullptr), keyword, part);
      }
    });
    if (value.kind() == ValueKind::kObject) CheckMembers(value, schema, depth + 1);
    if (value.kind() == ValueKind::kArray) CheckElements(value, schema, depth + 1);
  }

 private:
  // Each part of the input meets each definition once, or a recursive union would be checked again
  // for every branch above it.
  void CheckNamed(const Value& value, const std::string& reference, int depth) {
    const auto [known, is_new] = problems_.try_emplace({value.text().data(), reference});
    try {
      if (is_new) Check(value, definitions_[reference.substr(reference.rfind('/') + 1)], depth);
    } catch (const ValueMismatch&) {
      known->second = std::current_exception();
    }
    if (known->second) std::rethrow_exception(known->second);
  }

  // The branches of `oneOf` often overlap by mistake, so one that fits is enough.
  void CheckAny(const Value& value, const Value& branches, int depth) {
    std::vector<std::string> problems;
    for (const Value& branch : branches.As<std::vector<Value>>()) {
      try {
        return Check(value, branch, depth);
      } catch (const ValueMismatch& mismatch) {
        if (problems.size() < 5) problems.push_back(Cut(mismatch.what(), 200));
      }
    }
    throw ValueMismatch("it fits none of its forms (" + Join(problems, "; ") + ")");
  }

  void CheckMembers(const Value& object, const Value& schema, int depth) {
    const auto given = MembersByKey(object);
    for (const Value& name : ListIn(schema, "required")) {
      if (!given.contains(name.As<std::string>()))
        throw ValueMismatch("it is missing").At(name.As<std::string>());
    }
    const auto declared = MembersByKey(schema["properties"]);
    const Value others =
        schema["patternProperties"].is_undefined() ? schema["additionalProperties"] : Value();
    for (const auto& [name, member] : given) {
      const auto found = declared.find(name);
      AtStep(name, [&] { Check(member, found == declared.end() ? others : found->second, depth); });
    }
  }

  void CheckElements(const Value& list, const Value& schema, int depth) {
    const std::vector<Value> first = ListIn(schema, "prefixItems");
    const Value rest = schema["items"];
    size_t at = 0;
    list.ForEachElement([&](const Value& element) {
      AtStep(at, [&] { Check(element, at < first.size() ? first[at] : rest, depth); });
      ++at;
    });
  }

  std::map<std::string, Value, std::less<>> definitions_;
  // By where a value's text starts, and by the reference. Null if the value fits.
  std::map<std::pair<const char*, std::string>, std::exception_ptr> problems_;
  size_t steps_left_;
};

}  // namespace

Value CheckedInput(const Operation& operation, const Value& schema, const Value& args) {
  auto given = args.As<std::vector<Value>>();
  while (!given.empty() && given.back().is_undefined()) given.pop_back();
  if (given.size() > 1) throw ValueMismatch("too many arguments: it takes one object");
  if (!given.empty() && given[0].kind() != ValueKind::kObject)
    throw ValueMismatch::Expected("one object with the parameters by name", given[0]);
  auto members = MembersByKey(given.empty() ? Value() : given[0]);
  ValueWriter out;
  out.BeginObject();
  const auto write = [&](const std::string& key, bool keeps_files) {
    AtStep(key, [&] { out.Key(key).Append(AsSent(members[key], keeps_files)); });
  };
  for (const Parameter& parameter : operation.parameters) {
    if (members[parameter.key].kind() > ValueKind::kNull) write(parameter.key, false);
  }
  const Body::Kind kind = operation.body.kind;
  if (kind != Body::Kind::kNone && !members["body"].is_undefined())
    write("body", kind == Body::Kind::kMultipart || kind == Body::Kind::kRaw);
  Value input = out.EndObject().Finish();
  InputCheck(schema, input.text().size()).Check(input, schema, 0);
  return input;
}

}  // namespace runsdk::internal::openapi
