#include "runsdk/convert.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/text/encoding.h"
#include "base/text/strings.h"
#include "base/value/json_text.h"
#include "runsdk/reflect.h"

namespace runsdk {
namespace {

using Kind = Value::Kind;

// The text inside the quotes of a tag's payload.
std::string_view QuotedPayload(const Value& value) {
  const std::string_view payload = internal::SplitTag(value.text()).payload;
  return payload.substr(1, payload.size() - 2);
}

// Unwraps a graph to its first entry. Use it only for a value without parts, which has no
// references.
Value Leaf(const Value& value) {
  const auto [tag, payload] = internal::SplitTag(value.text());
  return tag == "graph" ? ValueAccess::Part(value, internal::Items(payload).Next()) : value;
}

Value PartsOfBlob(const Value& blob) {
  return ValueAccess::Part(blob, internal::SplitTag(Leaf(blob).text()).payload);
}

template <class Integer>
Integer ReadWhole(const Value& value, Integer min, Integer max) {
  std::string digits;
  if (value.kind() == Kind::kBigInt) {
    digits = QuotedPayload(Leaf(value));
  } else {
    if (value.kind() != Kind::kNumber) throw ValueMismatch::Expected("an integer", value);
    const double number = detail::ReadNumber(value, std::numeric_limits<double>::max());
    if (number != std::trunc(number)) throw ValueMismatch("expected an integer, got a fraction");
    if (std::abs(number) >= 0x1p53) {
      throw ValueMismatch("a number this large has lost digits; pass a BigInt");
    }
    digits = std::to_string(static_cast<int64_t>(number));
  }
  Integer result = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), result).ec != std::errc() ||
      result < min || result > max) {
    throw ValueMismatch("expected an integer from " + std::to_string(min) + " to " +
                        std::to_string(max));
  }
  return result;
}

std::string JoinQuoted(std::span<const std::string_view> names) {
  return internal::Join(names, ", ",
                        [](std::string_view name) { return std::string(Value(name).text()); });
}

}  // namespace

bool Converter<bool>::Read(const Value& value) {
  if (value.kind() != Kind::kBoolean) throw ValueMismatch::Expected("a boolean", value);
  return Leaf(value).text() == "true";
}

std::string Converter<std::string>::Read(const Value& value) {
  if (value.kind() != Kind::kString) throw ValueMismatch::Expected("a string", value);
  const std::string_view text = Leaf(value).text();
  if (text[0] != '"') throw ValueMismatch("the string holds half of a surrogate pair");
  return internal::Unquote(text);
}

Bytes Converter<Bytes>::Read(const Value& value) {
  if (value.kind() == Kind::kBlob) return Read(PartsOfBlob(value)["bytes"]);
  if (value.kind() != Kind::kBytes) throw ValueMismatch::Expected("a Uint8Array", value);
  const std::string bytes =
      internal::FromBase64(QuotedPayload(Leaf(value)), internal::Base64::kPadded).value();
  const auto view = std::as_bytes(std::span(bytes));
  return {view.begin(), view.end()};
}

Value Converter<Bytes>::Schema() { return Value::Object({{"x-runsdk", "Uint8Array"}}); }

Blob Converter<Blob>::Read(const Value& value) {
  if (value.kind() == Kind::kBytes) return {.bytes = value.As<Bytes>()};
  if (value.kind() != Kind::kBlob) throw ValueMismatch::Expected("a Blob or a File", value);
  const Value parts = PartsOfBlob(value);
  return {.bytes = parts["bytes"].As<Bytes>(),
          .type = parts["type"].As<std::string>(),
          .name = parts["name"].As<std::optional<std::string>>()};
}

void Converter<Blob>::Write(ValueWriter& out, const Blob& value) {
  ValueWriter parts;
  parts.BeginObject().Member("type", value.type);
  if (value.name) parts.Member("name", *value.name);
  std::string text = std::string(internal::kTagOpening) + "blob";
  text.append(internal::kTagMiddle)
      .append(parts.Member("bytes", value.bytes).EndObject().Finish().text());
  out.Append(ValueAccess::Own(std::move(text += '}')));
}

Value Converter<Blob>::Schema() { return Value::Object({{"x-runsdk", "Blob"}}); }

Time Converter<Time>::Read(const Value& value) {
  if (value.kind() != Kind::kDate) throw ValueMismatch::Expected("a Date", value);
  const Value count = ValueAccess::Part(value, internal::SplitTag(Leaf(value).text()).payload);
  if (count.kind() == Kind::kNull) throw ValueMismatch("the Date is invalid");
  return Time(std::chrono::milliseconds(count.As<int64_t>()));
}

Value Converter<Time>::Schema() { return Value::Object({{"x-runsdk", "Date"}}); }

namespace detail {

int64_t ReadInteger(const Value& value, int64_t min, int64_t max) {
  return ReadWhole(value, min, max);
}

uint64_t ReadUnsigned(const Value& value, uint64_t max) {
  return ReadWhole<uint64_t>(value, 0, max);
}

double ReadNumber(const Value& value, double max) {
  if (value.kind() != Kind::kNumber) throw ValueMismatch::Expected("a number", value);
  const Value leaf = Leaf(value);
  if (leaf.text()[0] == '{') {
    const std::string_view name = QuotedPayload(leaf);
    if (name == "-0") return -0.0;
    throw ValueMismatch("expected a finite number, got " + std::string(name));
  }
  const double number = internal::ParseNumber(leaf.text()).value();
  if (std::abs(number) > max) throw ValueMismatch("the number is too large");
  return number;
}

Value TypeSchema(std::string_view type, std::string_view keyword, const Value& argument) {
  return keyword.empty() ? Value::Object({{"type", type}})
                         : Value::Object({{"type", type}, {keyword, argument}});
}

void SortMembers(const Value& object, std::span<const std::string_view> names,
                 std::span<Value> members) {
  object.ForEachMember([&](std::string_view key, const Value& member) {
    const auto place = std::ranges::find(names, key);
    if (place != names.end()) {
      members[static_cast<size_t>(place - names.begin())] = member;
    } else if (!member.is_undefined()) {
      throw ValueMismatch("no such field; there are " + JoinQuoted(names)).At(key);
    }
  });
}

Value ObjectSchema(const std::vector<FieldSchema>& fields) {
  ValueWriter out;
  out.BeginObject().Member("type", "object").Key("properties").BeginObject();
  for (const FieldSchema& field : fields) out.Member(field.name, field.schema);
  out.EndObject().Key("required").BeginArray();
  for (const FieldSchema& field : fields) {
    if (field.required) out.String(field.name);
  }
  return out.EndArray().Member("additionalProperties", false).EndObject().Finish();
}

size_t ReadChoice(const Value& value, std::span<const std::string_view> names) {
  const std::string name = value.kind() == Kind::kString ? value.As<std::string>() : "";
  const auto found = std::ranges::find(names, name);
  if (found == names.end() || value.kind() != Kind::kString) {
    throw ValueMismatch("expected one of " + JoinQuoted(names));
  }
  return static_cast<size_t>(found - names.begin());
}

Value ChoiceSchema(std::span<const std::string_view> names) {
  return TypeSchema("string", "enum", std::vector(names.begin(), names.end()));
}

}  // namespace detail
}  // namespace runsdk
