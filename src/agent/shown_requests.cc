// Requests as a chat shows them. Chats store and send JSON, which lacks many of a script's values,
// and yet a person must see all that they approve.

#include <array>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <map>
#include <utility>

#include "agent/messages.h"
#include "base/text/encoding.h"
#include "base/value/graph.h"
#include "base/value/json_text.h"
#include "runsdk/agent.h"
#include "runsdk/text.h"

namespace runsdk {
namespace agent {
namespace {

using internal::Items;

// How much JSON the requests of one result may have as objects, which take far more memory.
constexpr size_t kRoomBytes = 256 << 10;

template <class Number>
void AppendElements(std::string& out, std::string_view bytes) {
  std::array<char, 32> digits{};
  for (size_t at = 0; at + sizeof(Number) <= bytes.size(); at += sizeof(Number)) {
    Number number{};
    std::memcpy(&number, bytes.data() + at, sizeof number);
    const bool is_json = std::is_integral_v<Number> ? sizeof number < 8 : std::isfinite(number);
    const char* quote = is_json ? "" : "\"";
    out.append(at == 0 ? "" : ",").append(quote);
    out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr) += quote;
  }
}

// Turns the text of a value (docs/formats.md) into plain JSON.
class JsonForPeople {
 public:
  static std::string Of(const Value& value) {
    JsonForPeople writer(value);
    writer.Write(value.text());
    return std::move(writer.out_);
  }

 private:
  struct Entry {
    std::string_view text;
    // The depth at which the part began, while it is being written.
    std::optional<int64_t> open_since{};
    bool has_appeared = false;
  };
  // Copies can grow exponentially, so they stop at a size that nobody could read.
  static constexpr size_t kMaxCopiedBytes = 16 << 20;

  explicit JsonForPeople(const Value& value) : value_(value) {}

  // Calls `write` for each entry of a container. `write` consumes the items of one entry.
  template <class WriteOne>
  void WriteEach(std::string_view container, std::string_view brackets, const WriteOne& write) {
    out_ += brackets[0];
    ++depth_;
    for (Items items(container, ValueAccess::Whole(value_)); !items.done();) {
      write(items);
      if (!items.done()) out_ += ',';
    }
    --depth_;
    out_ += brackets[1];
  }

  void WriteMember(Items& items) {
    Write(items.Next());
    out_ += ':';
    Write(items.Next());
  }

  void Write(std::string_view text) {
    const auto [tag, payload] = internal::SplitTag(text);
    if (!tag.empty()) {
      WriteTagged(tag, payload);
    } else if (text[0] == '[') {
      WriteEach(text, "[]", [&](Items& items) { Write(items.Next()); });
    } else if (text[0] == '{') {
      WriteEach(text, "{}", [&](Items& items) { WriteMember(items); });
    } else {
      out_ += text;
    }
  }

  void WriteTagged(std::string_view tag, std::string_view payload) {
    if (tag == "undefined" || payload == "null") {
      out_ += "null";
    } else if (tag == "date") {
      const std::chrono::milliseconds time(ValueAccess::Part(value_, payload).As<int64_t>());
      internal::AppendQuoted(out_, FormatTime(Time(time)));
    } else if (tag == "object") {
      WriteEach(payload, "{}", [&](Items& items) {
        Items pair(items.Next(), ValueAccess::Whole(value_));
        WriteMember(pair);
      });
    } else if (tag == "sparse") {
      // An object by index, since holes could take far more room than the value does.
      bool is_first = true;
      WriteEach(payload, "{}", [&](Items& items) {
        out_.append("\"").append(is_first ? "length" : items.Next()).append("\":");
        is_first = false;
        Write(items.Next());
      });
    } else if (tag == "string" || tag == "regexp") {
      out_ += '"';
      WritePieces(payload, tag == "regexp" ? "/" : "");
      out_ += '"';
    } else if (tag == "graph" || tag == "ref") {
      WriteShared(tag, payload);
    } else if (internal::BytesPerElement(tag) > 0) {
      WriteTypedArray(tag, payload);
    } else {
      // The payload of a number, a BigInt, a map, a set or an error already says it all.
      Write(payload);
    }
  }

  // The inside of a JSON string, from pieces of text and the numbers of lone surrogates.
  void WritePieces(std::string_view pieces, std::string_view before_each) {
    for (Items items(pieces); !items.done();) {
      const std::string_view piece = items.Next();
      out_ += before_each;
      if (piece[0] == '"') {
        out_ += piece.substr(1, piece.size() - 2);
      } else if (piece[0] == '{') {
        WritePieces(internal::SplitTag(piece).payload, "");
      } else {
        std::array<char, 16> escape{};
        std::snprintf(escape.data(), escape.size(), "\\u%04x",
                      static_cast<unsigned>(internal::ParseNumber(piece).value_or(0)));
        out_ += escape.data();
      }
    }
  }

  // A shared part appears as a copy. A part inside itself says how far out it began.
  void WriteShared(std::string_view tag, std::string_view payload) {
    size_t index = 0;
    if (tag == "graph") {
      if (const auto expanded = internal::Expand(payload)) {
        out_ += Of(ValueAccess::Own(*expanded));
        return;
      }
      entries_.clear();
      for (Items items(payload, ValueAccess::Whole(value_)); !items.done();)
        entries_.push_back({.text = items.Next()});
    } else {
      index = ValueAccess::Part(value_, payload).As<size_t>();
    }
    if (const std::optional<int64_t> began = entries_.at(index).open_since) {
      const int64_t levels = depth_ - *began;
      out_ += "\"[the object that contains this, " + std::to_string(levels) +
              (levels == 1 ? " level up]\"" : " levels up]\"");
    } else if (entries_[index].has_appeared &&
               (out_.size() > kMaxCopiedBytes || depth_ > Value::kMaxDepth)) {
      out_ += R"("[an object from above, too large to repeat]")";
    } else {
      entries_[index].open_since = depth_;
      entries_[index].has_appeared = true;
      Write(entries_[index].text);
      entries_.at(index).open_since.reset();
    }
  }

  // As a list of its elements. A buffer, or a type that C++ lacks, appears as its bytes.
  void WriteTypedArray(std::string_view tag, std::string_view payload) {
    static const std::map<std::string_view, void (*)(std::string&, std::string_view)> kWriters{
        {"Int8Array", AppendElements<int8_t>},       {"Int16Array", AppendElements<int16_t>},
        {"Uint16Array", AppendElements<uint16_t>},   {"Int32Array", AppendElements<int32_t>},
        {"Uint32Array", AppendElements<uint32_t>},   {"Float32Array", AppendElements<float>},
        {"Float64Array", AppendElements<double>},    {"BigInt64Array", AppendElements<int64_t>},
        {"BigUint64Array", AppendElements<uint64_t>}};
    const auto found = kWriters.find(tag);
    const auto write = found == kWriters.end() ? AppendElements<uint8_t> : found->second;
    write(out_ += '[',
          internal::FromBase64(internal::Unquote(payload), internal::Base64::kPadded).value());
    out_ += ']';
  }

  const Value& value_;
  // The parts of the graph that is being written.
  std::vector<Entry> entries_;
  // How many brackets are open.
  int64_t depth_ = 0;
  std::string out_;
};

std::string JsonOf(const Request& request, const Value& arguments, bool with_details) {
  ValueWriter out;
  out.BeginObject().Member("id", request.id).Member("kind", request.kind);
  out.Member("function", request.function).Member("summary", request.summary);
  out.Member("reason", request.reason).Member("arguments", arguments);
  if (with_details && !request.details.is_undefined()) out.Member("details", request.details);
  if (with_details && request.plan) out.Member("plan", *request.plan);
  return JsonForPeople::Of(out.EndObject().Finish());
}

}  // namespace
}  // namespace agent

std::string CodeResult::Prompt() const {
  using agent::JsonForPeople;
  std::string lines;
  for (const Request& request : requests) {
    if (!agent::IsForTheChat(request)) continue;
    lines += (lines.empty() ? "" : "\n") + request.function + " " +
             JsonForPeople::Of(request.plan ? Value(*request.plan) : request.arguments);
    if (request.kind == RequestKind::kQuestion)
      lines += " asks " + JsonForPeople::Of(request.reason);
  }
  return VisibleText(lines);
}

std::string CodeResult::RequestsJson() const {
  size_t room = agent::kRoomBytes;
  std::string list;
  for (const Request& request : requests) {
    std::string json = agent::JsonOf(request, request.arguments, true);
    if (json.size() <= room) {
      room -= json.size();
    } else {
      json = agent::JsonOf(request, Value::Object({{"json", json}}), false);
    }
    list += (list.empty() ? "" : ",") + json;
  }
  return "[" + list + "]";
}

}  // namespace runsdk
