#include "base/value/sketch.h"

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <vector>

#include "base/value/json_text.h"
#include "runsdk/convert.h"
#include "runsdk/text.h"

namespace runsdk::internal {
namespace {

// How many bytes of a string, and members of an object, are shown for each unit of width.
constexpr size_t kStringBytes = 24;
constexpr size_t kMembers = 6;
constexpr size_t kMaxDepth = 200;

bool IsContinuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

// Returns the longest prefix of a JSON string's content that splits no character and no escape.
std::string_view StartOf(std::string_view escaped, size_t max_bytes) {
  size_t end = 0;
  while (end < escaped.size()) {
    size_t next = end + 1;
    if (escaped[end] == '\\') next += escaped[next] == 'u' ? 5U : 1U;
    while (next < escaped.size() && IsContinuation(escaped[next])) ++next;
    if (next > max_bytes) break;
    end = next;
  }
  return escaped.substr(0, end);
}

size_t BytesIn(std::string_view quoted_base64) {
  return (quoted_base64.substr(1, quoted_base64.size() - 2).find_last_not_of('=') + 1) * 3 / 4;
}

class Sketcher {
 public:
  Sketcher(const Value& value, size_t max_bytes) : value_(value), max_bytes_(max_bytes) {}

  // Renders the value with lists cut to `width` elements. Stops soon after the text is too long.
  const std::string& Draw(size_t width) {
    width_ = width;
    out_.clear();
    Write(value_.text(), 0);
    return out_;
  }

 private:
  Items ItemsOf(std::string_view container) const {
    return Items(container, ValueAccess::Whole(value_));
  }

  size_t CountOf(std::string_view container) {
    const auto [known, is_new] = counts_.try_emplace(container.data());
    for (Items items = ItemsOf(container); is_new && !items.done(); items.Next()) ++known->second;
    return known->second;
  }

  void Write(std::string_view text, size_t depth) {
    if (const Tagged tagged = SplitTag(text); !tagged.tag.empty())
      return WriteTagged(tagged, depth);
    if (text[0] == '"') return WriteString(text);
    if (text[0] == '[') return WriteList(text, "[]", depth);
    if (text[0] == '{') return WritePairs(text, ":", depth);
    out_ += text;
  }

  void WriteString(std::string_view quoted) {
    const std::string_view inside = quoted.substr(1, quoted.size() - 2);
    const std::string_view start = StartOf(inside, kStringBytes * (width_ + 1));
    if (inside.size() - start.size() <= kStringBytes) {
      out_ += quoted;
    } else {
      out_.append("\"").append(start).append("... " + std::to_string(inside.size() - start.size()) +
                                             " more bytes\"");
    }
  }

  // Writes at most `most` of the container's `count` entries. `write` consumes one entry.
  template <class WriteOne>
  void WriteSome(std::string_view container, size_t count, size_t most, std::string_view brackets,
                 size_t depth, const WriteOne& write) {
    const size_t shown = depth > std::min(width_ + 2, kMaxDepth) ? 0 : std::min(count, most);
    out_ += brackets[0];
    Items items = ItemsOf(container);
    for (size_t i = 0; i < shown && out_.size() <= max_bytes_; ++i) {
      if (i > 0) out_ += ',';
      write(items);
    }
    if (shown < count)
      out_ += (shown > 0 ? ", ... " : "... ") + std::to_string(count - shown) + " more";
    out_ += brackets[1];
  }

  void WriteList(std::string_view list, std::string_view brackets, size_t depth) {
    WriteSome(list, CountOf(list), width_, brackets, depth,
              [&](Items& items) { Write(items.Next(), depth + 1); });
  }

  // Writes the members of an object, or a list of [key, value] pairs.
  void WritePairs(std::string_view pairs, std::string_view between, size_t depth) {
    const bool flat = pairs[0] == '{';
    WriteSome(
        pairs, CountOf(pairs) / (flat ? 2 : 1), kMembers * width_, "{}", depth, [&](Items& items) {
          std::optional<Items> pair = flat ? std::nullopt : std::optional(ItemsOf(items.Next()));
          Write((pair ? *pair : items).Next(), depth + 1);
          out_ += between;
          Write((pair ? *pair : items).Next(), depth + 1);
        });
  }

  void WriteTagged(const Tagged& tagged, size_t depth) {
    const auto [tag, payload] = tagged;
    const auto unquoted = [&] { return payload.substr(1, payload.size() - 2); };
    if (tag == "undefined") {
      out_ += tag;
    } else if (tag == "number" || tag == "bigint") {
      out_ += Cut(unquoted(), kStringBytes * (width_ + 1)) + (tag == "bigint" ? "n" : "");
    } else if (tag == "date") {
      out_ += "Date(" +
              (payload == "null" ? "invalid"
                                 : FormatTime(Time(std::chrono::milliseconds(
                                       ValueAccess::Part(value_, payload).As<int64_t>())))) +
              ")";
    } else if (tag == "object" || tag == "map" || tag == "error") {
      out_ += tag == "object" ? "" : (tag == "map" ? "Map" : "Error");
      WritePairs(payload, tag == "map" ? " => " : ":", depth);
    } else if (tag == "graph" || tag == "ref") {
      WriteShared(tagged, depth);
    } else if (const size_t size = BytesPerElement(tag); size > 0) {
      out_.append(tag).append("(" + std::to_string(BytesIn(payload) / size) + ")");
    } else if (tag == "blob") {
      WriteBlob(ValueAccess::Part(value_, payload), depth);
    } else if (tag == "sparse") {
      out_.append("SparseArray(").append(ItemsOf(payload).Next()).append(")");
    } else {
      out_ += tag == "set" ? "Set" : (tag == "regexp" ? "RegExp" : "String");
      WriteList(payload, tag == "set" ? "{}" : "()", depth);
    }
  }

  void WriteBlob(const Value& parts, size_t depth) {
    const Value name = parts["name"];
    out_ += name.is_undefined() ? "Blob(" : "File(";
    for (const Value& label : {name, parts["type"]}) {
      if (label.is_undefined() || label == "") continue;
      Write(label.text(), depth);
      out_ += ", ";
    }
    out_ += std::to_string(BytesIn(SplitTag(parts["bytes"].text()).payload)) + " bytes)";
  }

  void WriteShared(const Tagged& tagged, size_t depth) {
    std::string_view entry;
    if (tagged.tag == "graph") {
      std::vector<std::string_view>& table = tables_[tagged.payload.data()];
      for (Items items = ItemsOf(tagged.payload); table.size() < CountOf(tagged.payload);)
        table.push_back(items.Next());
      table_ = &table;
      entry = table[0];
    } else {
      entry = table_->at(std::stoul(std::string(tagged.payload)));
    }
    if (!entered_.insert(entry.data()).second) {
      out_ += "(circular)";
      return;
    }
    Write(entry, depth);
    entered_.erase(entry.data());
  }

  const Value& value_;
  size_t max_bytes_;
  size_t width_ = 0;
  std::string out_;
  // These are keyed by where a container's text starts.
  std::map<const char*, size_t> counts_;
  std::map<const char*, std::vector<std::string_view>> tables_;
  std::set<const char*> entered_;
  const std::vector<std::string_view>* table_ = nullptr;
};

}  // namespace

std::string Cut(std::string_view text, size_t max_bytes) {
  if (text.size() <= max_bytes) return std::string(text);
  const size_t dots = std::min<size_t>(3, max_bytes);
  size_t end = max_bytes - dots;
  while (end > 0 && IsContinuation(text[end])) --end;
  return std::string(text.substr(0, end)).append(dots, '.');
}

std::string Sketch(const Value& value, size_t max_bytes) {
  Sketcher sketcher(value, max_bytes);
  // Try the whole value first, since a note of what was left out can be longer than what it
  // replaces.
  if (const std::string& whole = sketcher.Draw(max_bytes); whole.size() <= max_bytes) return whole;
  const auto widths = std::views::iota(size_t{1}, max_bytes + 1);
  const auto fits = [&](size_t width) { return sketcher.Draw(width).size() <= max_bytes; };
  const auto widest =
      static_cast<size_t>(std::ranges::partition_point(widths, fits) - widths.begin());
  return Cut(sketcher.Draw(std::max<size_t>(widest, 1)), max_bytes);
}

}  // namespace runsdk::internal
