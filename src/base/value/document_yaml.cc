// The only user of libyaml.

#include <yaml.h>

#include <algorithm>
#include <charconv>
#include <limits>
#include <new>
#include <optional>
#include <set>

#include "base/text/identifier.h"
#include "base/text/strings.h"
#include "base/text/utf8.h"
#include "base/value/document.h"
#include "runsdk/plain_json.h"

namespace runsdk::internal {
namespace {

constexpr int kMaxYamlDepth = 200;
constexpr size_t kMaxAliasedBytes = size_t{64} << 20;

std::string_view YamlText(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

bool IsAnyOf(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, text) > 0;
}

// A number with a leading zero is octal in YAML 1.1 and decimal in 1.2, and is mostly a code such
// as a month, so it is not taken for a number.
std::optional<Value> YamlNumber(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0o")) {
    uint64_t number = 0;
    const char* end = text.data() + text.size();
    const auto read = std::from_chars(text.data() + 2, end, number, text[1] == 'x' ? 16 : 8);
    return read.ec == std::errc() && read.ptr == end ? std::optional<Value>(number) : std::nullopt;
  }
  if (IsAnyOf(text, {".nan", ".NaN", ".NAN"})) return std::numeric_limits<double>::quiet_NaN();
  std::string json = text.starts_with('-') ? "-" : "";
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (IsAnyOf(text, {".inf", ".Inf", ".INF"}))
    return (json.empty() ? 1 : -1) * std::numeric_limits<double>::infinity();
  if (text.empty() || text.find_first_not_of("0123456789.eE+-") != std::string_view::npos ||
      std::ranges::none_of(text.substr(0, text[0] == '.' ? 2 : 1), IsDigit))
    return std::nullopt;
  // JSON needs a digit on each side of the point.
  json.append(text[0] == '.' ? "0" : "").append(text);
  if (const size_t point = json.find('.'); point != std::string::npos && !IsDigit(json[point + 1]))
    json.insert(point + 1, "0");
  auto number = Result<Value>::Of([&] { return ParsePlainJson(json); });
  return number.ok() ? std::optional(number.value()) : std::nullopt;
}

// By the core schema of YAML 1.2, in which `no` and dates are strings.
Value YamlScalar(std::string_view text) {
  if (IsAnyOf(text, {"", "~", "null", "Null", "NULL"})) return nullptr;
  if (IsAnyOf(text, {"true", "True", "TRUE"})) return true;
  if (IsAnyOf(text, {"false", "False", "FALSE"})) return false;
  const std::optional<Value> number = YamlNumber(text);
  return number ? *number : Value(text);
}

class YamlReader {
 public:
  // Both must outlive the reader.
  YamlReader(const std::string& text, const Document& document) : text_(text), document_(document) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text.data()),
                                 text.size());
  }
  ~YamlReader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }
  YamlReader(const YamlReader&) = delete;
  YamlReader& operator=(const YamlReader&) = delete;

  Value ReadAll() {
    Value found = nullptr;
    while (Next() != YAML_STREAM_END_EVENT) {
      if (event_.type != YAML_DOCUMENT_START_EVENT) continue;
      const size_t line = event_.start_mark.line + 1;
      Next();
      const Value value = Read(0).value;
      if (value.kind() == Value::Kind::kNull) continue;
      if (found.kind() != Value::Kind::kNull)
        RefuseLine(document_, line, "a second document starts here");
      found = value;
    }
    return found;
  }

 private:
  struct Part {
    Value value{};
    int height = 0;
    // A scalar as it was written, which is what counts in a key: 1.0 and 200 are names there.
    std::optional<std::string> spelling{};
  };

  [[noreturn]] void Refuse(const std::string& problem) const {
    RefuseLine(document_, event_.start_mark.line + 1, problem);
  }

  yaml_event_type_t Next() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) != 0) return event_.type;
    // For a character that YAML forbids, libyaml gives only the offset.
    const std::string_view before = std::string_view(text_).substr(0, parser_.problem_offset);
    const size_t line = parser_.error == YAML_READER_ERROR
                            ? static_cast<size_t>(std::ranges::count(before, '\n'))
                            : parser_.problem_mark.line;
    // In quotes, the line shows a tab that was used for indenting.
    const std::vector<std::string_view> lines = Split(text_, '\n');
    const Value shown = Excerpt(line < lines.size() ? lines[line] : "", 80);
    RefuseLine(document_, line + 1,
               std::string(parser_.problem == nullptr ? "it is no YAML" : parser_.problem) +
                   ", in " + std::string(shown.text()));
  }

  // Reads the node that starts with the current event.
  Part Read(int depth) {
    if (depth > kMaxYamlDepth) Refuse("it is nested too deeply");
    if (event_.type == YAML_ALIAS_EVENT) return ReadAlias(depth);
    const bool is_scalar = event_.type == YAML_SCALAR_EVENT;
    const bool is_list = event_.type == YAML_SEQUENCE_START_EVENT;
    std::string anchor;
    Part part;
    if (is_scalar) {
      anchor = YamlText(event_.data.scalar.anchor);
      part = ReadScalar();
    } else if (is_list) {
      anchor = YamlText(event_.data.sequence_start.anchor);
      part = ReadList(depth);
    } else {
      anchor = YamlText(event_.data.mapping_start.anchor);
      part = ReadMapping(depth);
    }
    if (!anchor.empty()) anchors_[anchor] = part;
    return part;
  }

  Part ReadAlias(int depth) {
    const std::string name(YamlText(event_.data.alias.anchor));
    const auto found = anchors_.find(name);
    if (found == anchors_.end()) Refuse("no anchor &" + name + " has ended before this alias");
    if (depth + found->second.height > kMaxYamlDepth) Refuse("it is nested too deeply");
    aliased_bytes_ += found->second.value.text().size();
    if (aliased_bytes_ > std::min(kMaxAliasedBytes, (size_t{1} << 20) + (100 * text_.size())))
      Refuse("its aliases expand to too much text");
    return found->second;
  }

  Part ReadScalar() const {
    const auto& scalar = event_.data.scalar;
    const std::string text(reinterpret_cast<const char*>(scalar.value), scalar.length);
    if (!IsUtf8(text)) Refuse("it has an escape that is no Unicode character");
    const std::string_view tag = YamlText(scalar.tag);
    const bool is_typed =
        tag.empty() ? scalar.style == YAML_PLAIN_SCALAR_STYLE
                    : IsAnyOf(tag, {YAML_NULL_TAG, YAML_BOOL_TAG, YAML_INT_TAG, YAML_FLOAT_TAG});
    return {.value = is_typed ? YamlScalar(text) : Value(text), .spelling = text};
  }

  Part ReadList(int depth) {
    ValueWriter out;
    out.BeginArray();
    int height = 0;
    while (Next() != YAML_SEQUENCE_END_EVENT) {
      const Part element = Read(depth + 1);
      height = std::max(height, element.height);
      out.Append(element.value);
    }
    return {.value = out.EndArray().Finish(), .height = height + 1};
  }

  Part ReadMapping(int depth) {
    ValueWriter out;
    out.BeginObject();
    int height = 0;
    std::set<std::string> keys;
    std::vector<Value> merged;
    while (Next() != YAML_MAPPING_END_EVENT) {
      const bool is_plain =
          event_.type == YAML_SCALAR_EVENT && event_.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
      const std::optional<std::string> key = Read(depth + 1).spelling;
      if (!key) Refuse("a key must be a single value; put text with braces or brackets in quotes");
      const bool merges = is_plain && key == "<<";
      if (!merges && !keys.insert(*key).second)
        Refuse("the key \"" + Excerpt(*key, 100) + "\" is given twice");
      Next();
      const Part member = Read(depth + 1);
      height = std::max(height, member.height);
      if (!merges) {
        out.Key(*key).Append(member.value);
      } else if (member.value.kind() == Value::Kind::kArray) {
        member.value.ForEachElement([&](const Value& one) { merged.push_back(one); });
      } else {
        merged.push_back(member.value);
      }
    }
    // A mapping's own keys win, and then those of the first that it merges.
    for (const Value& other : merged) {
      if (other.kind() != Value::Kind::kObject) Refuse("<< needs a mapping, or a list of them");
      other.ForEachMember([&](std::string_view key, const Value& member) {
        if (keys.emplace(key).second) out.Key(key).Append(member);
      });
    }
    return {.value = out.EndObject().Finish(), .height = height + 1};
  }

  const std::string& text_;
  const Document& document_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::map<std::string, Part> anchors_;
  size_t aliased_bytes_ = 0;
};

}  // namespace

Document ParseYaml(std::string_view bytes, const std::string& name, const char* code) {
  Document document{.name = name, .code = code};
  const std::string text = TextOfDocument(bytes, document);
  document.data = YamlReader(text, document).ReadAll();
  return document;
}

}  // namespace runsdk::internal
