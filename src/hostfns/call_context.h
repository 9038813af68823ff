#pragma once

#include <any>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/model/labels.h"
#include "base/model/records.h"
#include "base/os/loop.h"
#include "hostfns/iteration.h"
#include "hostfns/waiter.h"
#include "runsdk/call.h"
#include "runsdk/function.h"

namespace runsdk::internal {

// What a running function can ask of its attempt. It is for the loop, and calls back there.
class Backing {
 public:
  virtual ~Backing() = default;

  virtual void ReadNotes(const std::string& prefix, size_t limit, Callback<Notes> done) = 0;
  // Returns whether the run has failed for it. See Call::StartOver.
  virtual bool StartOver(uint32_t call) = 0;
  virtual void Load(const ItemQuery& query, Callback<std::vector<Item>> done) = 0;
  virtual void Secret(const std::string& name, const std::optional<Owner>& owner,
                      Callback<Value> done) = 0;
};

// One call of one attempt. Shared, since a function can outlive the attempt that gave up on it.
struct CallFacts {
  std::shared_ptr<const Header> header;
  std::shared_ptr<const std::any> context;
  std::shared_ptr<const HostFunction> function;
  uint32_t index = 0;
  ScriptCall made;
  // Whether an approver has replaced the arguments of `made`.
  bool edited = false;
  // What an earlier check in this run made of those arguments, or undefined.
  Value checked{};
  // Once it is known, if it is not that of all the calls of its function.
  std::optional<Effect> effect{};
  std::vector<LabelOrigin> labels{};
  // The roles that the policy adds.
  std::function<bool(const std::string& role)> has_role{};
  bool stored = false;
  // Makes the statement of its authorization. Empty without a store, and until it is authorized.
  std::function<std::string()> attest{};
  // The rest is for a function that runs. `report` is for the loop.
  bool approved = false;
  bool retried = false;
  std::string store_file{};
  std::string policy_file{};
  Value kept{};
  std::function<void(const Progress&)> report{};
  std::weak_ptr<Backing> backing{};
  std::optional<IteratorStep> iterator{};
};

// What checks, rules and functions see of a call. It serves for at most one invocation.
class CallContext : public Call {
 public:
  CallContext(Loop& loop, CallFacts facts, std::vector<Answered> answers = {})
      : loop_(loop),
        mailbox_(loop.mailbox()),
        facts_(std::move(facts)),
        answers_(std::move(answers)) {}

  const std::string& run_id() const override { return facts_.header->run_id; }
  uint32_t index() const override { return facts_.index; }
  const std::string& function() const override {
    return facts_.header->functions[facts_.made.function];
  }
  Effect effect() const override { return facts_.effect.value_or(facts_.function->options.effect); }
  const std::string& principal() const override { return facts_.header->principal; }
  const std::vector<std::string>& roles() const override { return facts_.header->roles; }
  bool HasRole(const std::string& role) const override;
  const std::vector<std::string>& labels() const override { return labels_; }
  const std::string& scope() const override { return facts_.header->scope; }
  const Value& metadata() const override { return facts_.header->metadata; }
  const std::string& time_zone() const override { return facts_.header->time_zone; }
  const std::any& context() const override { return *facts_.context; }
  const ResolvedLimits& limits() const override { return facts_.header->limits; }
  std::string idempotency_key() const override;
  bool has_format_1() const override { return facts_.header->format == 1; }
  bool checked_before() const override { return !facts_.checked.is_undefined(); }

  std::stop_token stop_token() const override { return stop_.get_token(); }
  std::string Authorization() const override;
  bool approved() const override { return facts_.approved; }
  bool retried() const override { return facts_.retried; }
  std::vector<std::string> PrivateFiles() const override;
  void Report(const Progress& progress) override;
  void AddLabel(const std::string& label) override;
  void Iterate(std::shared_ptr<ItemSource> source) override;
  void Note(const std::string& key, const Value& value) override;
  void Commit(ItemChange change) override;
  void StartOver() override;
  void Keep(const Value& state) override;
  const Value& kept() const override { return facts_.kept; }
  void RequireAuth(const AuthPrompt& prompt) override;
  Value Ask(const std::string& question, const Value& details) override;
  void Sleep(std::chrono::milliseconds duration) override;
  void WaitReadable(int descriptor) override { WaitUntilReady(descriptor, true); }
  void WaitWritable(int descriptor) override { WaitUntilReady(descriptor, false); }
  Value Await(const std::function<void(Callback<Value>)>& start) override;
  internal::Notes Notes(const std::string& prefix, size_t limit) override;
  std::vector<Item> Load(const ItemQuery& query) override;
  Value Secret(const std::string& name, const std::optional<Owner>& owner) override;

  const CallFacts& facts() const { return facts_; }
  void set_waiter(std::shared_ptr<Waiter> waiter) { waiter_ = std::move(waiter); }
  // Gives false if the call was signalled first. Its function must then not start.
  bool Begin();
  std::optional<std::chrono::steady_clock::time_point> began() const;
  // Tells the function to stop. Gives whether it had begun.
  bool Signal();
  // What the function asked that had no answer yet.
  std::optional<Invoked> suspension() const;
  // Takes what the function has passed to Iterate, if anything.
  std::shared_ptr<ItemSource> TakeSource();
  // Before a step of an iterator runs, and after a call has given a batch, it holds the iteration.
  void SetIteration(std::shared_ptr<Iteration> iteration);
  std::shared_ptr<Iteration> TakeIteration();
  std::vector<Answered> TakeUnusedAnswers();
  // Adds the labels, the notes and the changes that it has left.
  Invoked WithTraces(Invoked invoked) const;

 private:
  Value AnswerOrSuspend(Question question);
  template <class T>
  T AskBacking(std::function<void(Backing&, const Callback<T>&)> ask);
  void RequireStore() const;
  void WaitUntilReady(int descriptor, bool readable);
  // `arm` runs on the loop, and what it returns is destroyed there when the wait has ended.
  void WaitOnLoop(const std::function<std::shared_ptr<void>(std::function<void()> fire)>& arm);

  Loop& loop_;
  std::shared_ptr<Loop::Mailbox> mailbox_;
  CallFacts facts_;
  std::vector<std::string> labels_ = NamesOf(facts_.labels);
  std::stop_source stop_;
  std::shared_ptr<Waiter> waiter_;
  mutable std::mutex mutex_;
  std::vector<Answered> answers_;
  std::optional<Question> suspension_;
  Value keeping_ = facts_.kept;
  std::vector<std::string> added_labels_;
  internal::Notes notes_;
  std::vector<ItemChange> changes_;
  std::shared_ptr<ItemSource> source_;
  std::shared_ptr<Iteration> iteration_;
  std::optional<std::chrono::steady_clock::time_point> began_;
  bool signalled_ = false;
  int64_t reports_ = 0;
  std::chrono::steady_clock::time_point last_report_;
};

}  // namespace runsdk::internal
