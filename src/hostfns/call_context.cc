#include "hostfns/call_context.h"

#include <fcntl.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "base/model/items.h"
#include "base/model/limits.h"
#include "base/os/descriptor.h"
#include "base/text/utf8.h"

namespace runsdk::internal {
namespace {

// A login's address often differs each time, so only the provider counts.
bool IsSame(const Question& a, const Question& b) {
  if (a.kind != b.kind) return false;
  return a.kind == RequestKind::kAuth ? a.details["provider"] == b.details["provider"]
                                      : a.reason == b.reason && a.details == b.details;
}

}  // namespace

bool CallContext::Begin() {
  const std::scoped_lock lock(mutex_);
  if (!signalled_) began_ = std::chrono::steady_clock::now();
  return !signalled_;
}

std::optional<std::chrono::steady_clock::time_point> CallContext::began() const {
  const std::scoped_lock lock(mutex_);
  return began_;
}

bool CallContext::Signal() {
  {
    const std::scoped_lock lock(mutex_);
    signalled_ = true;
  }
  stop_.request_stop();
  return began().has_value();
}

std::string CallContext::idempotency_key() const {
  if (facts_.iterator) return facts_.iterator->key;
  return IdempotencyKey(*facts_.header, facts_.index, facts_.made);
}

std::string CallContext::Authorization() const {
  if (!facts_.attest)
    throw Error(code::kInvalidOption,
                "an authorization needs a runtime with a store, whose key signs it");
  return facts_.attest();
}

void CallContext::RequireAuth(const AuthPrompt& prompt) {
  AnswerOrSuspend({.kind = RequestKind::kAuth,
                   .reason = prompt.reason.empty() ? "Log in to " + prompt.provider : prompt.reason,
                   .details = Value::Object({{"provider", prompt.provider}, {"url", prompt.url}})});
}

Value CallContext::Ask(const std::string& question, const Value& details) {
  return AnswerOrSuspend({.kind = RequestKind::kQuestion, .reason = question, .details = details});
}

Value CallContext::AnswerOrSuspend(Question question) {
  if (const auto failure =
          CheckFits(Value::Array({question.reason, question.details}), limits(), "the question")) {
    throw Error(failure->code, failure->message);
  }
  const std::scoped_lock lock(mutex_);
  if (suspension_) throw Suspended();
  const auto recorded = std::ranges::find_if(
      answers_, [&](const Answered& answered) { return IsSame(answered.question, question); });
  if (recorded == answers_.end()) {
    suspension_ = std::move(question);
    throw Suspended();
  }
  Value answer = std::move(recorded->answer);
  answers_.erase(recorded);
  return answer;
}

std::optional<Invoked> CallContext::suspension() const {
  const std::scoped_lock lock(mutex_);
  if (!suspension_) return std::nullopt;
  // After the decision the function would have to start again.
  if (facts_.iterator && effect() != Effect::kRead) {
    const std::string problem =
        " needs a person, but may write, so it can ask only before its first item";
    return Invoked{.kind = Invoked::Kind::kThrew,
                   .error = {.code = code::kIteratorLost, .message = function() + problem}};
  }
  return Invoked{.kind = Invoked::Kind::kSuspended, .question = *suspension_, .kept = keeping_};
}

void CallContext::Keep(const Value& state) {
  if (const auto failure = CheckFits(state, limits(), "what the function keeps"))
    throw Error(failure->code, failure->message);
  const std::scoped_lock lock(mutex_);
  keeping_ = state;
}

bool CallContext::HasRole(const std::string& role) const {
  return std::ranges::count(roles(), role) > 0 || (facts_.has_role && facts_.has_role(role));
}

std::vector<std::string> CallContext::PrivateFiles() const {
  std::vector<std::string> files;
  if (!facts_.policy_file.empty()) files.push_back(facts_.policy_file);
  for (const char* ending : {"", ".key", "-wal", "-shm", "-journal"}) {
    if (!facts_.store_file.empty()) files.push_back(facts_.store_file + ending);
  }
  return files;
}

void CallContext::AddLabel(const std::string& label) {
  CheckLabel(label);
  const std::scoped_lock lock(mutex_);
  if (std::ranges::count(added_labels_, label) == 0) added_labels_.push_back(label);
}

void CallContext::Iterate(std::shared_ptr<ItemSource> source) {
  const std::scoped_lock lock(mutex_);
  source_ = std::move(source);
}

std::shared_ptr<ItemSource> CallContext::TakeSource() {
  const std::scoped_lock lock(mutex_);
  return std::move(source_);
}

void CallContext::SetIteration(std::shared_ptr<Iteration> iteration) {
  const std::scoped_lock lock(mutex_);
  iteration_ = std::move(iteration);
}

std::shared_ptr<Iteration> CallContext::TakeIteration() {
  const std::scoped_lock lock(mutex_);
  return std::move(iteration_);
}

std::vector<Answered> CallContext::TakeUnusedAnswers() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(answers_, {});
}

void CallContext::Note(const std::string& key, const Value& value) {
  if (!IsUtf8(key)) throw Error(code::kInvalidOption, "the key of a note must be UTF-8");
  if (const auto failure = CheckFits(value, limits(), "what " + function() + " has to keep"))
    throw ScriptError(failure->code, failure->message);
  const std::scoped_lock lock(mutex_);
  notes_[key] = value;
}

void CallContext::RequireStore() const {
  if (!facts_.stored)
    throw ScriptError(code::kNoStore, function() + " needs a runtime with a store");
}

void CallContext::Commit(ItemChange change) {
  if (!facts_.function->options.transactional || effect() == Effect::kRead)
    throw Error(code::kInvalidOption, "only a transactional write can commit a change");
  RequireStore();
  CheckItemChange(change);
  if (const auto failure = CheckFits(change.value, limits(), "the item"))
    throw ScriptError(failure->code, failure->message);

  const std::scoped_lock lock(mutex_);
  changes_.push_back(std::move(change));
}

void CallContext::StartOver() {
  const bool has_failed = AskBacking<bool>(
      [call = index()](Backing& backing, const auto& done) { done(backing.StartOver(call)); });
  if (has_failed) throw ScriptError(code::kRunOutdated, function() + " met newer data");
}

Invoked CallContext::WithTraces(Invoked invoked) const {
  const std::scoped_lock lock(mutex_);
  invoked.labels = added_labels_;
  invoked.notes = notes_;
  invoked.changes = changes_;
  // A generator that is told to stop may just return, which is not the end of its items.
  if (iteration_) invoked.more = iteration_->has_more() || signalled_;
  return invoked;
}

template <class T>
T CallContext::AskBacking(std::function<void(Backing&, const Callback<T>&)> ask) {
  const auto answer = std::make_shared<Result<T>>(std::exception_ptr());
  Await([&](const Callback<Value>& done) {
    mailbox_->Post([weak = facts_.backing, ask = std::move(ask), answer, done] {
      try {
        const std::shared_ptr<Backing> backing = weak.lock();
        if (!backing) throw Error(code::kCancelled, "the attempt has ended");
        ask(*backing, [answer, done](Result<T> result) {
          *answer = std::move(result);
          done(Value());
        });
      } catch (...) {
        done(std::current_exception());
      }
    });
  });
  return std::move(answer->value());
}

Notes CallContext::Notes(const std::string& prefix, size_t limit) {
  return AskBacking<internal::Notes>([prefix, limit](Backing& backing, const auto& done) {
    backing.ReadNotes(prefix, limit, done);
  });
}

std::vector<Item> CallContext::Load(const ItemQuery& query) {
  RequireStore();
  CheckItemQuery(query);
  auto items = AskBacking<std::vector<Item>>(
      [query](Backing& backing, const auto& done) { backing.Load(query, done); });
  for (const Item& item : items) {
    for (const std::string& label : item.labels) AddLabel(label);
  }
  return items;
}

Value CallContext::Secret(const std::string& name, const std::optional<Owner>& owner) {
  return AskBacking<Value>(
      [name, owner](Backing& backing, const auto& done) { backing.Secret(name, owner, done); });
}

void CallContext::Report(const Progress& progress) {
  static constexpr int64_t kFreeReports = 100;
  static constexpr auto kSpacing = std::chrono::milliseconds(100);
  if (!std::isfinite(progress.done) || !std::isfinite(progress.total.value_or(0))) return;
  const auto now = std::chrono::steady_clock::now();
  const std::scoped_lock lock(mutex_);
  if (++reports_ > kFreeReports && now - last_report_ < kSpacing) return;
  last_report_ = now;
  mailbox_->Post([report = facts_.report, progress] { report(progress); });
}

Value CallContext::Await(const std::function<void(Callback<Value>)>& start) {
  if (!waiter_) throw std::logic_error("a callback function cannot wait; use a fiber or a thread");
  const auto cancellation = [] { return Error(code::kCancelled, "the call was cancelled"); };
  if (cancelled()) throw cancellation();

  struct Rendezvous {
    std::atomic<bool> claimed = false;
    std::optional<Result<Value>> result;
  };
  const auto rendezvous = std::make_shared<Rendezvous>();
  const auto finish = [rendezvous, waiter = waiter_](Result<Value> result) {
    if (rendezvous->claimed.exchange(true)) return;
    rendezvous->result = std::move(result);
    waiter->Wake();
  };
  const std::stop_callback on_stop(stop_token(),
                                   [&] { finish(std::make_exception_ptr(cancellation())); });
  try {
    start(finish);
  } catch (...) {
    finish(std::current_exception());
  }
  waiter_->Wait();
  return rendezvous->result.value().value();
}

void CallContext::WaitOnLoop(
    const std::function<std::shared_ptr<void>(std::function<void()>)>& arm) {
  const auto armed = std::make_shared<std::shared_ptr<void>>();
  auto result = Result<Value>::Of([&] {
    return Await([&](const Callback<Value>& done) {
      mailbox_->Post([arm, armed, done] {
        try {
          *armed = arm([done] { done(Value()); });
        } catch (...) {
          done(std::current_exception());
        }
      });
    });
  });
  mailbox_->Post([armed] { armed->reset(); });
  result.value();
}

void CallContext::Sleep(std::chrono::milliseconds duration) {
  WaitOnLoop([&loop = loop_, duration](std::function<void()> fire) {
    auto timer = std::make_shared<Timer>(loop, std::move(fire));
    // The loop's clock counts whole milliseconds, so it could fire just short of the time.
    timer->Start(duration.count() + (duration.count() > 0 ? 1 : 0));
    return timer;
  });
}

void CallContext::WaitUntilReady(int descriptor, bool readable) {
  struct Watch {
    Descriptor copy;
    std::optional<Watcher> watcher;
  };
  // The loop watches each number once, and two calls may wait for one descriptor.
  auto copy = std::make_shared<Descriptor>(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
  if (!*copy)
    throw std::system_error(errno, std::generic_category(), "cannot wait for the descriptor");
  WaitOnLoop([&loop = loop_, copy, readable](std::function<void()> fire) {
    auto watch = std::make_shared<Watch>();
    watch->copy = std::move(*copy);
    watch->watcher.emplace(loop, watch->copy.get(), std::move(fire)).Watch(readable, !readable);
    return watch;
  });
}

}  // namespace runsdk::internal
