#include "capabilities/mcp/switchboard.h"

#include <algorithm>

#include "capabilities/mcp/protocol.h"

namespace runsdk::internal::mcp {
namespace {

constexpr size_t kMaxWaitingMessages = 256;

Value Unplaced(const Value& question) {
  return ErrorMessage(question["id"], kInvalidRequest,
                      "the client cannot tell which call asks this; make such calls one at a time");
}

}  // namespace

void Switchboard::Open(int64_t id, bool may_ask) {
  const std::scoped_lock lock(mutex_);
  lines_[id].may_ask = may_ask;
}

Switchboard::Replies Switchboard::Close(int64_t id) {
  const std::scoped_lock lock(mutex_);
  lines_.erase(id);
  return SortStrays();
}

Switchboard::Line* Switchboard::Find(const Value& id) {
  const auto number = Result<int64_t>::Of([&] { return id.As<int64_t>(); });
  const auto found = number.ok() ? lines_.find(id.As<int64_t>()) : lines_.end();
  return found == lines_.end() || found->second.responded ? nullptr : &found->second;
}

Switchboard::Replies Switchboard::Deliver(const Value& message, int64_t related) {
  const std::string method = TextIn(message, "method");
  const Value id = message["id"];
  if (method == "notifications/tools/list_changed") on_change_();
  if (!method.empty() && !id.is_undefined() && method != "elicitation/create") {
    return {method == "ping" ? ResultMessage(id, Value::Object())
                             : ErrorMessage(id, kNoSuchMethod, "the client does not offer that")};
  }
  const std::scoped_lock lock(mutex_);
  changed_.notify_all();
  if (method == "elicitation/create" && !id.is_undefined()) return Place(message, related);
  if (method == "notifications/progress") {
    Line* line = Find(MemberOf(message["params"], "progressToken"));
    if (line != nullptr && line->messages.size() < kMaxWaitingMessages)
      line->messages.push_back(message);
  } else if (method.empty()) {
    // An error about a message that could not be read has no id.
    if (Line* line = Find(id.kind() <= Value::Kind::kNull ? Value(related) : id)) {
      line->messages.push_back(message);
      line->responded = true;
    }
  }
  return SortStrays();
}

Switchboard::Replies Switchboard::Place(const Value& question, int64_t related) {
  Stray stray{.question = question, .calls = {}};
  std::set<int64_t> asking;
  for (const auto& [id, line] : lines_) {
    if (line.may_ask && (related == 0 || related == id) &&
        line.messages.size() < kMaxWaitingMessages)
      (line.questions == 0 ? stray.calls : asking).insert(id);
  }
  if (stray.calls.empty()) stray.calls = asking;
  if (strays_.size() >= kMaxWaitingMessages) return {Unplaced(question)};
  strays_.push_back(std::move(stray));
  return SortStrays();
}

// A question waits until all but one of its calls have ended. It is never guessed at, since a
// person would then answer for one call what is meant for another.
Switchboard::Replies Switchboard::SortStrays() {
  Replies replies;
  std::set<int64_t> suspects;
  for (auto stray = strays_.begin(); stray != strays_.end();) {
    std::erase_if(stray->calls, [&](int64_t id) { return Find(id) == nullptr; });
    if (stray->calls.size() > 1) {
      suspects.insert(stray->calls.begin(), stray->calls.end());
      ++stray;
      continue;
    }
    if (stray->calls.empty()) {
      replies.push_back(Unplaced(stray->question));
    } else {
      Line& line = lines_.at(*stray->calls.begin());
      line.messages.push_back(stray->question);
      ++line.questions;
      changed_.notify_all();
    }
    stray = strays_.erase(stray);
  }
  // Then every one of those calls waits, and none will end.
  if (strays_.size() >= suspects.size()) {
    for (const Stray& stray : std::exchange(strays_, {}))
      replies.push_back(Unplaced(stray.question));
  }
  return replies;
}

void Switchboard::OnAnswered(int64_t id) {
  const std::scoped_lock lock(mutex_);
  --lines_.at(id).questions;
}

void Switchboard::Fail(int64_t id, const Trouble& trouble) {
  const std::scoped_lock lock(mutex_);
  if (Line* line = Find(id); line != nullptr && !line->trouble) line->trouble = trouble;
  changed_.notify_all();
}

void Switchboard::FailAll(const Trouble& trouble) {
  const std::scoped_lock lock(mutex_);
  for (auto& [id, line] : lines_) {
    if (!line.trouble) line.trouble = trouble;
  }
  changed_.notify_all();
}

Value Switchboard::Next(int64_t id, Clock::time_point deadline, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  Line& line = lines_.at(id);
  changed_.wait_until(lock, stop, deadline, [&] { return !line.messages.empty() || line.trouble; });
  if (stop.stop_requested() && !line.responded)
    throw Trouble(Trouble::Kind::kCancelled, "the call was cancelled");
  if (line.messages.empty())
    throw line.trouble.value_or(Trouble(Trouble::Kind::kTimedOut, "it did not answer in time"));
  Value message = std::move(line.messages.front());
  line.messages.pop_front();
  return message;
}

bool Switchboard::IsSettled(int64_t id) {
  const std::scoped_lock lock(mutex_);
  const Line* line = Find(id);
  return line == nullptr || line->trouble;
}

}  // namespace runsdk::internal::mcp
