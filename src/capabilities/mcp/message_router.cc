#include "capabilities/mcp/message_router.h"

#include "base/net/mcp_protocol.h"

namespace runsdk::internal::mcp {
namespace {

constexpr size_t kMaxWaitingMessages = 128;
constexpr size_t kMaxProgressBytes = 16384;
constexpr int kMaxQuestions = 8;
constexpr size_t kMaxQuestionBytes = size_t{1} << 20;
constexpr auto kAbsentFor = std::chrono::minutes(5);

Value Unplaced(const Value& question) {
  return ErrorMessage(question["id"], kInvalidRequest,
                      "the client cannot tell which call asks this; make such calls one at a time");
}

}  // namespace

void MessageRouter::Open(int64_t id, const std::optional<std::string>& asker) {
  const std::scoped_lock lock(mutex_);
  lines_[id].asker = asker;
}

MessageRouter::Replies MessageRouter::Close(int64_t id) {
  const std::scoped_lock lock(mutex_);
  // The question may be this call's, so it must not fall to the one that is left.
  if (const Line* line = Find(id); line != nullptr && line->asker) {
    absent_[*line->asker] = Clock::now() + kAbsentFor;
    for (Stray& stray : strays_) {
      if (stray.calls.contains(id)) stray.calls.clear();
    }
  }
  std::erase_if(absent_, [now = Clock::now()](const auto& one) { return one.second < now; });
  lines_.erase(id);
  return SortStrays();
}

MessageRouter::Line* MessageRouter::Find(const Value& id) {
  const auto number = Result<int64_t>::Of([&] { return id.As<int64_t>(); });
  const auto found = number.ok() ? lines_.find(id.As<int64_t>()) : lines_.end();
  return found == lines_.end() || found->second.responded ? nullptr : &found->second;
}

MessageRouter::Replies MessageRouter::Deliver(const Value& message, int64_t related) {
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
    if (line != nullptr && line->asker && line->messages.size() < kMaxWaitingMessages &&
        message.text().size() <= kMaxProgressBytes)
      line->messages.push_back(message);
  } else if (method == "notifications/cancelled") {
    std::erase_if(strays_, [&](const Stray& stray) {
      return stray.question["id"] == MemberOf(message["params"], "requestId");
    });
  } else if (method.empty()) {
    // An error about a message that could not be read has no id.
    if (Line* line = Find(id.kind() <= Value::Kind::kNull ? Value(related) : id)) {
      line->messages.push_back(message);
      line->responded = true;
    }
  }
  return SortStrays();
}

MessageRouter::Replies MessageRouter::Place(const Value& question, int64_t related) {
  if (strays_.size() >= kMaxWaitingMessages || question.text().size() > kMaxQuestionBytes)
    return {Unplaced(question)};
  Stray& stray = strays_.emplace_back(question);
  for (const auto& [id, line] : lines_) {
    if (line.asker && (related == 0 || related == id)) stray.calls.insert(id);
  }
  for (const auto& [asker, until] : absent_) {
    if (related == 0 && Clock::now() < until) stray.absent.insert(asker);
  }
  return SortStrays();
}

// A question waits until all but one of its calls have their response or a question of their own.
MessageRouter::Replies MessageRouter::SortStrays() {
  Replies replies;
  std::set<int64_t> suspects;
  for (auto stray = strays_.begin(); stray != strays_.end();) {
    std::erase_if(stray->calls, [&](int64_t id) { return Find(id) == nullptr; });
    std::set<int64_t> likely = stray->calls;
    if (likely.size() > 1)
      std::erase_if(likely, [&](int64_t id) { return lines_.at(id).questions > 0; });
    if (likely.size() > 1) {
      suspects.merge(likely);
      ++stray;
      continue;
    }
    if (likely.empty() || !HandOver(*stray, *likely.begin()))
      replies.push_back(Unplaced(stray->question));
    stray = strays_.erase(stray);
  }
  // Then every one of those calls waits, and none will end.
  if (strays_.size() >= suspects.size()) {
    for (const Stray& stray : std::exchange(strays_, {}))
      replies.push_back(Unplaced(stray.question));
  }
  return replies;
}

// A call that has asked, or was given up on, may ask again. That must never reach another person.
bool MessageRouter::HandOver(const Stray& stray, int64_t id) {
  Line& line = lines_.at(id);
  std::set<std::string> askers = stray.absent;
  for (const int64_t call : stray.calls) askers.insert(*lines_.at(call).asker);
  if (askers.size() > 1 || line.questions >= kMaxQuestions) return false;
  line.messages.push_back(stray.question);
  ++line.questions;
  changed_.notify_all();
  return true;
}

MessageRouter::Replies MessageRouter::RefuseStrays(int64_t id) {
  const std::scoped_lock lock(mutex_);
  for (Stray& stray : strays_) {
    if (stray.calls.contains(id)) stray.calls.clear();
  }
  return SortStrays();
}

void MessageRouter::OnAnswered(int64_t id) {
  const std::scoped_lock lock(mutex_);
  --lines_.at(id).questions;
}

void MessageRouter::Fail(int64_t id, const Trouble& trouble) {
  const std::scoped_lock lock(mutex_);
  if (Line* line = Find(id); line != nullptr && !line->trouble) line->trouble = trouble;
  changed_.notify_all();
}

void MessageRouter::FailAll(const Trouble& trouble) {
  const std::scoped_lock lock(mutex_);
  for (auto& [id, line] : lines_) {
    if (!line.trouble) line.trouble = trouble;
  }
  changed_.notify_all();
}

Value MessageRouter::Next(int64_t id, Clock::time_point deadline, const std::stop_token& stop) {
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

bool MessageRouter::IsSettled(int64_t id) {
  const std::scoped_lock lock(mutex_);
  const Line* line = Find(id);
  return line == nullptr || line->trouble;
}

}  // namespace runsdk::internal::mcp
