#include "base/model/argument_paths.h"

#include <algorithm>
#include <span>
#include <string>

#include "base/model/arguments.h"
#include "base/model/decimals.h"
#include "base/text/identifier.h"
#include "base/value/json_lexer.h"
#include "runsdk/convert.h"
#include "runsdk/plain_json.h"

namespace runsdk::internal {
namespace {

// Servers in Go and .NET match keys in any case. For Go, the Kelvin sign is a k and the long s an
// s.
std::string InOneCase(std::string_view text) {
  std::string folded;
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("\u212A")) {
      folded += 'k';
      at += 2;
    } else if (rest.starts_with("\u017F")) {
      folded += 's';
      ++at;
    } else {
      folded += IsUpper(rest[0]) ? static_cast<char>(rest[0] - 'A' + 'a') : rest[0];
    }
  }
  return folded;
}

// The same bytes can be JSON and a form with other fields, so the type matters. `fetch` gives a
// string the type text/plain, which a server reads as JSON or not at all.
bool MayBeReadAsJson(const Value& headers) {
  std::string type = InOneCase(TextIn(headers, "content-type"));
  std::erase(type, ' ');
  if (type.ends_with(";charset=utf-8")) type.resize(type.rfind(';'));
  const bool is_kind_of_json = type.starts_with("application/") && type.ends_with("+json") &&
                               type.find_first_of(",;") == std::string::npos &&
                               type.find("urlencoded") == std::string::npos;
  return (type == "application/json" || type == "text/plain" || is_kind_of_json) &&
         MemberOf(headers, "content-encoding").is_undefined();
}

Value FieldsOfBody(const Value& arguments) {
  Value body = MemberOf(arguments, "body");
  if (body.kind() != Value::Kind::kString) return body;
  if (TextIn(arguments, "method").empty() || TextIn(arguments, "url").empty() ||
      !MayBeReadAsJson(arguments["headers"]))
    return {};
  const auto text = body.As<std::string>();
  JsonLexer lexer(text);
  return ReadStrictJson(lexer);
}

bool HasKeyInOtherCase(const Value& object, std::string_view key) {
  if (object.kind() != Value::Kind::kObject) return false;
  const std::string folded = InOneCase(key);
  bool has = false;
  object.ForEachMember([&](std::string_view other, const Value&) {
    has |= other != key && InOneCase(other) == folded;
  });
  return has;
}

}  // namespace

Value ArgumentPaths::At(std::string_view path) try {
  const std::vector<std::string> steps = StepsOfPath(path);
  if (steps.size() == 1 || steps[0] != "body") return ValueAt(arguments_, steps);
  if (!body_) {
    // It stays undefined if the body is malformed.
    body_.emplace();
    body_ = FieldsOfBody(arguments_);
  }
  Value value = *body_;
  for (const std::string& step : std::span(steps).subspan(1)) {
    if (HasKeyInOtherCase(value, step)) return {};
    value = ValueAt(value, {&step, 1});
  }
  if (value.kind() != Value::Kind::kNumber || value.text().starts_with('{')) return value;
  // A server may read more digits than a double has, so 100.00000000000000001 is above 100.
  return WithDecimalsAsNumbers(Value::Array({value.text()}), {{"0"}})[0];
} catch (const Error&) {
  return {};
}

}  // namespace runsdk::internal
