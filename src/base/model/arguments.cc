#include "base/model/arguments.h"

#include <algorithm>
#include <charconv>

#include "base/os/crypto.h"
#include "base/text/encoding.h"
#include "base/text/identifier.h"
#include "base/text/strings.h"
#include "base/value/parts.h"
#include "base/value/sketch.h"
#include "runsdk/convert.h"

namespace runsdk::internal {
namespace {

using Kind = Value::Kind;

// Whether a lone argument can serve as the object of named arguments. It cannot if it has a key
// such as "0", which could pose as a positional argument.
bool CanStandIn(const Value& argument) {
  if (argument.kind() != Kind::kObject) return false;
  bool can = true;
  argument.ForEachMember([&](std::string_view key, const Value&) { can &= !PositionOf(key); });
  return can;
}

void AppendSorted(std::string& out, const Value& value) {
  const Kind kind = value.kind();
  if (kind == Kind::kArray) {
    out += '[';
    value.ForEachElement([&](const Value& element) { AppendSorted(out, element); });
    out += ']';
  } else if (kind == Kind::kObject) {
    out += '{';
    for (const auto& [key, member] : MembersByKey(value)) {
      out += Value(key).text();
      AppendSorted(out, member);
    }
    out += '}';
  } else {
    out.append(value.text()) += ',';
  }
}

// The length of the string or the number that starts `text`, or else 1.
size_t TokenLength(std::string_view text) {
  if (text[0] >= '0' && text[0] <= '9')
    return std::min(text.find_first_not_of("0123456789.eE+-"), text.size());
  if (text[0] != '"') return 1;
  size_t at = 1;
  while (text[at] != '"') at += text[at] == '\\' ? 2U : 1U;
  return at + 1;
}

// Normalizes strings and numbers, since JSON has many ways to write each.
std::string Respell(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const std::string_view token = text.substr(0, TokenLength(text));
    text.remove_prefix(token.size());
    const bool is_string = token[0] == '"';
    if (token.size() == 1 ||
        token.find_first_of(is_string ? "\\" : ".eE") == std::string_view::npos) {
      out += token;
      continue;
    }
    auto plain = Result<Value>::Of([&] {
      const Value value = Value::Parse(std::string(token));
      return is_string ? Value(value.As<std::string>()) : Value(value.As<double>());
    });
    out += plain.ok() ? plain.value().text() : token;
  }
  return out;
}

}  // namespace

std::span<const std::string> ParameterNames(const HostFunction& function) {
  if (function.anonymous_parameters) return {};
  return function.options.parameters;
}

Value NameArguments(std::span<const std::string> names, const Value& args) {
  try {
    const auto list = args.As<std::vector<Value>>();
    if (names.empty() && list.size() == 1 && CanStandIn(list[0])) return list[0];
    ValueWriter out;
    out.BeginObject();
    for (size_t i = 0; i < list.size(); ++i) {
      if (list[i].is_undefined()) continue;
      out.Key(i < names.size() ? names[i] : std::to_string(i)).Append(list[i]);
    }
    return out.EndObject().Finish();
  } catch (const ValueMismatch&) {
    // The arguments are cyclic, or have a key that is not Unicode. Put them where no path reaches.
    return ValueWriter().BeginObject().Key("").Append(args).EndObject().Finish();
  }
}

std::vector<std::string> StepsOfPath(std::string_view path) {
  const std::vector<std::string_view> steps = Split(path, '.');
  return {steps.begin(), steps.end()};
}

std::optional<size_t> PositionOf(std::string_view step) {
  size_t position = 0;
  const auto read = std::from_chars(step.data(), step.data() + step.size(), position);
  if (read.ec != std::errc() || std::to_string(position) != step) return std::nullopt;
  return position;
}

Value ValueAt(Value value, std::span<const std::string> steps) {
  try {
    for (const std::string& step : steps) {
      const Kind kind = value.kind();
      const auto position = kind == Kind::kArray ? PositionOf(step) : std::nullopt;
      if (!position && kind != Kind::kObject) return {};
      value = position ? value[*position] : value[step];
    }
    return value;
  } catch (const ValueMismatch&) {
    return {};
  }
}

std::string DigestOf(const Value& value) {
  std::string text;
  try {
    AppendSorted(text, value);
  } catch (const ValueMismatch&) {
    text = "!" + std::string(value.text());
  }
  return ToHex(Sha256(Respell(text)));
}

std::string CallDigest(std::string_view function, const Value& args) {
  return ToHex(Digest({function, DigestOf(args)}).substr(0, 16));
}

std::string DefaultSummary(const std::string& function, const Value& arguments) {
  static constexpr size_t kMaxBytes = 240;
  std::string text;
  arguments.ForEachMember([&](std::string_view name, const Value& value) {
    if (text.size() > kMaxBytes) return;
    if (!text.empty()) text += ", ";
    if (!name.empty() && !PositionOf(name))
      text.append(IsIdentifier(name) ? Cut(name, 40) : Sketch(name, 40)) += ": ";
    text += Sketch(value, 80);
  });
  return function + "(" + Cut(text, kMaxBytes) + ")";
}

}  // namespace runsdk::internal
