#include "runsdk/value.h"

#include <algorithm>
#include <array>
#include <ostream>

#include "base/text/identifier.h"
#include "base/text/utf8.h"
#include "base/value/check.h"
#include "base/value/graph.h"
#include "base/value/json_text.h"
#include "runsdk/convert.h"

namespace runsdk {
namespace {

using internal::Items;
using internal::SplitTag;
using Kind = Value::Kind;

Kind KindOfTagged(const internal::Tagged& tagged);

Kind KindOf(std::string_view text) {
  switch (text[0]) {
    case 'n':
      return Kind::kNull;
    case 't':
    case 'f':
      return Kind::kBoolean;
    case '"':
      return Kind::kString;
    case '[':
      return Kind::kArray;
    case '{':
      return KindOfTagged(SplitTag(text));
    default:
      return Kind::kNumber;
  }
}

Kind KindOfTagged(const internal::Tagged& tagged) {
  static constexpr std::array<std::pair<std::string_view, Kind>, 13> kKinds = {{
      {"", Kind::kObject},
      {"undefined", Kind::kUndefined},
      {"number", Kind::kNumber},
      {"bigint", Kind::kBigInt},
      {"string", Kind::kString},
      {"sparse", Kind::kArray},
      {"object", Kind::kObject},
      {"date", Kind::kDate},
      {"regexp", Kind::kRegExp},
      {"map", Kind::kMap},
      {"set", Kind::kSet},
      {"error", Kind::kError},
      {"blob", Kind::kBlob},
  }};
  for (const auto& [tag, kind] : kKinds) {
    if (tag == tagged.tag) return kind;
  }
  return tagged.tag == "graph" ? KindOf(Items(tagged.payload).Next()) : Kind::kBytes;
}

Value Unshared(std::string_view table) {
  auto text = internal::Expand(table);
  if (!text) throw ValueMismatch("it refers to itself");
  return ValueAccess::Own(std::move(*text));
}

void VisitSparse(const Value& whole, std::string_view payload,
                 const std::function<void(const Value&)>& visit) {
  Items items(payload, ValueAccess::Whole(whole));
  const auto next_integer = [&] { return ValueAccess::Part(whole, items.Next()).As<int64_t>(); };
  const int64_t length = next_integer();
  int64_t at = 0;
  for (; !items.done(); ++at) {
    for (const int64_t index = next_integer(); at < index; ++at) visit(Value());
    visit(ValueAccess::Part(whole, items.Next()));
  }
  for (; at < length; ++at) visit(Value());
}

}  // namespace

Value::Value() : text_(R"({"$runsdk":"undefined"})") {}

Value Value::Parse(std::string text, int64_t max_depth, int64_t max_bytes) {
  // Journals and receipts are parsed with the default bound or a larger one, and must always load,
  // so their cycles are not unfolded. A run's limits apply when a value passes between script and
  // host.
  static constexpr int64_t kDefaultBytes = int64_t{1} << 30;
  const auto cycles =
      max_bytes < kDefaultBytes ? internal::Cycles::kUnfolded : internal::Cycles::kAsWritten;
  const bool spaced =
      internal::CheckValueText(text, std::min(max_depth, kMaxDepth), max_bytes, cycles)
          .has_white_space;
  return ValueAccess::Own(spaced ? internal::WithoutWhiteSpace(text) : std::move(text));
}

Value Value::Array(std::initializer_list<Value> elements) {
  ValueWriter out;
  out.BeginArray();
  for (const Value& element : elements) out.Append(element);
  return out.EndArray().Finish();
}

Value Value::Object(std::initializer_list<std::pair<std::string_view, Value>> members) {
  ValueWriter out;
  out.BeginObject();
  for (const auto& [key, member] : members) out.Key(key).Append(member);
  return out.EndObject().Finish();
}

Kind Value::kind() const { return KindOf(text_); }

void Value::ForEachElement(const std::function<void(const Value&)>& visit) const {
  const auto [tag, payload] = SplitTag(text_);
  if (tag == "graph") return Unshared(payload).ForEachElement(visit);
  if (tag == "sparse") return VisitSparse(*this, payload, visit);
  if (text_[0] != '[' && tag != "set" && tag != "map") {
    throw ValueMismatch::Expected("an array", *this);
  }
  for (Items items(tag.empty() ? text_ : payload, owner_.get()); !items.done();) {
    visit(Value(owner_, items.Next()));
  }
}

void Value::ForEachMember(const std::function<void(std::string_view, const Value&)>& visit) const {
  const auto [tag, payload] = SplitTag(text_);
  if (tag == "graph") return Unshared(payload).ForEachMember(visit);
  if (tag == "object") {
    for (Items pairs(payload, owner_.get()); !pairs.done();) {
      Items pair(pairs.Next(), owner_.get());
      const auto key = Value(owner_, pair.Next()).As<std::string>();
      visit(key, Value(owner_, pair.Next()));
    }
    return;
  }
  if (text_[0] != '{' || (!tag.empty() && tag != "error")) {
    throw ValueMismatch::Expected("an object", *this);
  }
  for (Items items(tag.empty() ? text_ : payload, owner_.get()); !items.done();) {
    const std::string_view key = items.Next();
    const Value member(owner_, items.Next());
    if (key.find('\\') == std::string_view::npos) {
      visit(key.substr(1, key.size() - 2), member);
    } else {
      visit(internal::Unquote(key), member);
    }
  }
}

Value Value::operator[](size_t index) const {
  Value found;
  size_t at = 0;
  ForEachElement([&](const Value& element) {
    if (at++ == index) found = element;
  });
  return found;
}

Value Value::operator[](std::string_view key) const {
  Value found;
  ForEachMember([&](std::string_view name, const Value& member) {
    if (name == key) found = member;
  });
  return found;
}

std::ostream& operator<<(std::ostream& out, const Value& value) { return out << value.text(); }

ValueMismatch::ValueMismatch(std::string problem, std::string path)
    : Error(code::kInvalidValue, path.empty() ? problem : path + ": " + problem),
      problem_(std::move(problem)),
      path_(std::move(path)) {}

ValueMismatch ValueMismatch::Expected(std::string_view what, const Value& got) {
  static constexpr std::array<std::string_view, 15> kNames = {
      "nothing",  "null",     "a boolean", "a number", "a BigInt",
      "a string", "an array", "an object", "a Date",   "a RegExp",
      "a Map",    "a Set",    "bytes",     "an Error", "a Blob"};
  return ValueMismatch("expected " + std::string(what) + ", got " +
                       std::string(kNames.at(static_cast<size_t>(got.kind()))));
}

ValueMismatch ValueMismatch::At(std::string_view key) const {
  if (key.size() < 60 && internal::IsIdentifier(key)) return Under(std::string(key));
  std::string step = "[";
  internal::AppendQuoted(step, internal::Excerpt(key, 60));
  return Under(step + "]");
}

ValueMismatch ValueMismatch::At(size_t index) const {
  return Under("[" + std::to_string(index) + "]");
}

ValueMismatch ValueMismatch::Under(std::string step) const {
  if (!path_.empty() && path_[0] != '[') step += '.';
  return ValueMismatch(problem_, step + path_);
}

}  // namespace runsdk
