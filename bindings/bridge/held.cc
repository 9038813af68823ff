#include "bridge/held.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>
#include <vector>

namespace runsdk::bridge {
namespace {

constexpr auto kValueKeys =
    std::to_array<std::string_view>({"value", "args", "arguments", "details", "result"});
// The members that are a record or a list of records. bindings/node/src/held.ts has the same list.
constexpr auto kRecordKeys = std::to_array<std::string_view>(
    {"outcome", "calls", "call", "requests", "request", "approvals", "plan", "steps", "changes"});

// Text of this size costs little more than the record that it is in.
constexpr size_t kSmallBytes = 192;
// How much larger text one message may have outside `held`.
constexpr size_t kRoomBytes = 64 << 10;

class Holder {
 public:
  Holder(HeldText where, size_t room, std::vector<Value>& apart)
      : where_(where), room_(room), apart_(apart) {}

  // Whether the value may be read at once. If so, it uses up room.
  bool Admit(const Value& value) {
    const std::string_view text = value.text();
    if (text.size() > std::max(kSmallBytes, room_)) return false;
    // The holes of an array take memory, and no text.
    if (text.find(R"({"$runsdk":"sparse")") != std::string_view::npos) return false;
    if (text.size() > kSmallBytes) room_ -= text.size();
    return true;
  }

  void WriteRecords(ValueWriter& out, const Value& records) {
    if (Admit(records)) {
      out.Append(records);
    } else if (records.kind() == Value::Kind::kArray) {
      out.BeginArray();
      records.ForEachElement([&](const Value& record) { WriteRecords(out, record); });
      out.EndArray();
    } else {
      WriteRecord(out, records);
    }
  }

 private:
  void WriteRecord(ValueWriter& out, const Value& record) {
    std::vector<std::pair<std::string_view, Value>> held;
    out.BeginObject();
    record.ForEachMember([&](std::string_view key, const Value& member) {
      out.Key(key);
      const auto* const value_key = std::ranges::find(kValueKeys, key);
      if (std::ranges::find(kRecordKeys, key) != kRecordKeys.end()) {
        WriteRecords(out, member);
      } else if (value_key == kValueKeys.end() || Admit(member)) {
        out.Append(member);
      } else {
        out.Null();
        held.emplace_back(*value_key, member);
      }
    });
    if (!held.empty()) {
      out.Key("held").BeginObject();
      for (const auto& [key, value] : held) WriteText(out.Key(key), value);
      out.EndObject();
    }
    out.EndObject();
  }

  void WriteText(ValueWriter& out, const Value& value) {
    if (where_ == HeldText::kInBody) {
      out.String(value.text());
    } else {
      out.Unsigned(apart_.size());
      apart_.push_back(value);
    }
  }

  HeldText where_;
  size_t room_;
  std::vector<Value>& apart_;
};

}  // namespace

void HoldValues(Message& message, HeldText where) {
  using Kind = Message::Kind;
  // A run has any number of these, and the application may keep them all.
  const bool one_of_many = message.kind == Kind::kEvent || message.kind == Kind::kReview ||
                           message.kind == Kind::kHandle;
  if (!one_of_many && !message.has_records) return;
  Holder holder(where, one_of_many ? 0 : kRoomBytes, message.held);
  if (holder.Admit(message.body)) return;
  ValueWriter out;
  holder.WriteRecords(out, message.body);
  message.body = out.Finish();
}

}  // namespace runsdk::bridge
