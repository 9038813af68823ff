#include "capabilities/openapi/styles.h"

#include "base/net/url.h"
#include "base/text/strings.h"
#include "base/value/parts.h"
#include "base/value/sketch.h"
#include "runsdk/convert.h"
#include "runsdk/plain_json.h"

namespace runsdk::internal::openapi {
namespace {

bool HasParts(const Value& value) {
  return value.kind() == Value::Kind::kArray || value.kind() == Value::Kind::kObject;
}

// Joins the items of a list, or the keys and values of an object, with `between` in each pair.
std::string JoinItems(const Value& value, const std::string& separator, const std::string& between,
                      Escape escape) {
  std::string text;
  bool is_first = true;
  const auto item = [&](const Value& one) {
    if (HasParts(one) || one.kind() == Value::Kind::kNull)
      throw ValueMismatch::Expected("only strings, numbers and booleans in it", one);
    const std::string written = escape(TextOfValue(one));
    if (written.find(separator) != std::string::npos)
      throw ValueMismatch("the item " + Sketch(one, 60) + " has the separator of the items in it");
    return written;
  };
  const auto add = [&](const std::string& written) {
    text.append(std::exchange(is_first, false) ? "" : separator).append(written);
  };
  if (value.kind() == Value::Kind::kArray) {
    value.ForEachElement([&](const Value& element) { add(item(element)); });
  } else {
    value.ForEachMember([&](std::string_view key, const Value& member) {
      add(item(key) + between + item(member));
    });
  }
  return text;
}

std::string SeparatorOf(const Style& style, Escape escape) {
  return style.delimiter == "," ? style.delimiter : escape(style.delimiter);
}

// To send nothing would ask for everything.
void CheckNotEmpty(const std::string& name, const Value& value) {
  if (value == Value::Array())
    throw ValueMismatch(
        name +
        " is an empty list, which a URL or a form cannot hold; leave it out, or skip the call");
}

void CheckKeyIsPlain(std::string_view key) {
  if (key.empty() || key.find_first_of("[]") != std::string_view::npos)
    throw ValueMismatch("a key here may not be empty or have brackets").At(key);
}

// As in filter[price][max]=5 and items[0][id]=7.
void AddBracketed(const std::string& name, const Value& value, Escape escape, Pairs& pairs) {
  CheckNotEmpty(name, value);
  if (value.kind() == Value::Kind::kArray) {
    size_t at = 0;
    value.ForEachElement([&](const Value& element) {
      AddBracketed(name + "[" + std::to_string(at++) + "]", element, escape, pairs);
    });
  } else if (value.kind() == Value::Kind::kObject) {
    value.ForEachMember([&](std::string_view key, const Value& member) {
      CheckKeyIsPlain(key);
      AddBracketed(name + "[" + std::string(key) + "]", member, escape, pairs);
    });
  } else {
    pairs.emplace_back(escape(name),
                       value.kind() == Value::Kind::kNull ? "" : escape(TextOfValue(value)));
  }
}

// A list of plain values repeats the name.
void AddExploded(const std::string& name, const Value& value, Escape escape, Pairs& pairs) {
  CheckNotEmpty(name, value);
  const auto elements =
      value.kind() == Value::Kind::kArray ? value.As<std::vector<Value>>() : std::vector{value};
  if (std::ranges::any_of(elements, HasParts)) return AddBracketed(name, value, escape, pairs);
  for (const Value& element : elements) AddBracketed(name, element, escape, pairs);
}

}  // namespace

std::string Unescaped(std::string_view text) { return std::string(text); }

std::string TextOfValue(const Value& value) {
  return value.kind() == Value::Kind::kString ? value.As<std::string>() : PlainJson(value);
}

std::string SimpleText(const std::string& name, const Value& value, const Style& style,
                       Escape escape) {
  if (style.kind == Style::Kind::kJson) return escape(PlainJson(value));
  std::string start = style.kind == Style::Kind::kLabel ? "." : "";
  if (style.kind == Style::Kind::kMatrix)
    start = style.explode && value.kind() == Value::Kind::kObject ? ";" : ";" + escape(name) + "=";
  if (!HasParts(value)) return start + escape(TextOfValue(value));
  const std::string separator = SeparatorOf(style, escape);
  return start + JoinItems(value, style.explode && !start.empty() ? start : separator,
                           style.explode ? "=" : separator, escape);
}

Pairs FormPairs(const std::string& name, const Value& value, const Style& style, Escape escape,
                const IsTaken& is_taken) {
  if (style.kind == Style::Kind::kJson) return {{escape(name), escape(PlainJson(value))}};
  CheckNotEmpty(name, value);
  Pairs pairs;
  if (style.kind == Style::Kind::kDeepObject || !HasParts(value)) {
    AddBracketed(name, value, escape, pairs);
  } else if (!style.explode) {
    const std::string separator = SeparatorOf(style, escape);
    pairs.emplace_back(escape(name), JoinItems(value, separator, separator, escape));
  } else if (value.kind() == Value::Kind::kArray) {
    AddExploded(name, value, escape, pairs);
  } else {
    // Each key becomes a name, and must not stand in for one that a policy has judged.
    value.ForEachMember([&](std::string_view key, const Value& member) {
      CheckKeyIsPlain(key);
      const std::string lower = LowerCase(Trim(key));
      if (lower == "_method" || is_taken(lower))
        throw ValueMismatch("this name belongs to another part of the request").At(key);
      AddExploded(std::string(key), member, escape, pairs);
    });
  }
  return pairs;
}

std::string JoinPairs(const Pairs& pairs, std::string_view separator) {
  return Join(pairs, separator, [](const auto& pair) { return pair.first + "=" + pair.second; });
}

}  // namespace runsdk::internal::openapi
