#include "cli/pretty.h"

#include <algorithm>
#include <cctype>
#include <vector>

#include "runsdk/convert.h"
#include "runsdk/text.h"

namespace runsdk::cli {
namespace {

constexpr size_t kWidth = 100;
constexpr size_t kMaxIndent = 24;

std::string Group(const std::string& open, const std::vector<std::string>& items,
                  const std::string& close, const std::string& indent) {
  size_t width = indent.size() + open.size();
  for (const std::string& item : items)
    width += item.find('\n') == std::string::npos ? item.size() + 2 : kWidth;
  const bool spread = width > kWidth && !items.empty();
  std::string out = open;
  for (size_t i = 0; i < items.size(); ++i) {
    if (i > 0) out += spread ? "," : ", ";
    if (spread) out += "\n" + indent + "  ";
    out += items[i];
  }
  return out + (spread ? "\n" + indent : "") + close;
}

std::vector<std::string> Elements(const Value& value, const std::string& indent) {
  std::vector<std::string> items;
  value.ForEachElement(
      [&](const Value& element) { items.push_back(Pretty(element, indent + "  ")); });
  return items;
}

std::vector<std::string> Members(const Value& value, const std::string& indent) {
  std::vector<std::string> items;
  value.ForEachMember([&](std::string_view key, const Value& member) {
    items.push_back(std::string(Value(key).text()) + ": " + Pretty(member, indent + "  "));
  });
  return items;
}

std::string Friendly(const Value& value, const std::string& indent) {
  switch (value.kind()) {
    case Value::Kind::kUndefined:
      return "undefined";
    case Value::Kind::kDate:
      return "Date(" + FormatTime(value.As<Time>()) + ")";
    case Value::Kind::kArray:
      return Group("[", Elements(value, indent), "]", indent);
    case Value::Kind::kSet:
      return Group("Set [", Elements(value, indent), "]", indent);
    case Value::Kind::kMap:
      return Group("Map [", Elements(value, indent), "]", indent);
    case Value::Kind::kObject:
      return Group("{", Members(value, indent), "}", indent);
    case Value::Kind::kError:
      return Group("Error {", Members(value, indent), "}", indent);
    default:
      return std::string(value.text());
  }
}

}  // namespace

std::string Pretty(const Value& value, const std::string& indent) {
  try {
    return indent.size() < kMaxIndent ? Friendly(value, indent) : std::string(value.text());
  } catch (const ValueMismatch&) {
    // A cycle, say. The exact text always exists.
    return std::string(value.text());
  }
}

std::string PrettyCall(const std::string& function, const Value& arguments,
                       const std::string& indent) {
  std::vector<std::string> items;
  arguments.ForEachMember([&](std::string_view name, const Value& argument) {
    const auto is_plain = [](unsigned char c) {
      return c < 0x80 && (std::isalnum(c) != 0 || c == '_');
    };
    const std::string label =
        std::ranges::all_of(name, is_plain) ? std::string(name) : std::string(Value(name).text());
    const bool by_position = name == std::to_string(items.size()) || name.empty();
    items.push_back((by_position ? "" : label + ": ") + Pretty(argument, indent + "  "));
  });
  return Group(function + "(", items, ")", indent);
}

}  // namespace runsdk::cli
