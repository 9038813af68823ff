// A call that no script makes. It goes through the invoker and the gate as a script's call does.

#include <algorithm>
#include <utility>

#include "approval/gate.h"
#include "base/model/labels.h"
#include "base/model/limits.h"
#include "base/os/completion.h"
#include "hostfns/invoker.h"
#include "runsdk/testing.h"

namespace runsdk::internal {
namespace {

// A call whose idempotency key and stop request can come from a test.
class GivenCall final : public CallContext {
 public:
  GivenCall(Loop& loop, CallFacts facts, std::vector<Answered> answers, const CallOptions& options)
      : CallContext(loop, std::move(facts), std::move(answers)),
        key_(options.idempotency_key),
        on_signal_(CallContext::stop_token(), Stopper{either_}),
        on_stop_(options.stop, Stopper{either_}) {}

  std::string idempotency_key() const override {
    return key_.empty() ? CallContext::idempotency_key() : key_;
  }
  std::stop_token stop_token() const override { return either_.get_token(); }

 private:
  struct Stopper {
    std::stop_source source;
    void operator()() const { source.request_stop(); }
  };

  std::string key_;
  std::stop_source either_;
  std::stop_callback<Stopper> on_signal_;
  std::stop_callback<Stopper> on_stop_;
};

class GivenBacking final : public Backing {
 public:
  explicit GivenBacking(const CallOptions& options) : options_(options) {}

  bool StartOver(uint32_t) override { return false; }
  void ReadNotes(const std::string& prefix, size_t limit, Callback<Notes> done) override {
    Notes found;
    for (const auto& note : options_.notes) {
      if (note.first.starts_with(prefix) && found.size() < limit) found.insert(note);
    }
    done(found);
  }
  void Load(const ItemQuery&, Callback<std::vector<Item>>) override {
    throw ScriptError(code::kNoStore, "there is no store");
  }
  void Secret(const std::string& name, const std::optional<Owner>&, Callback<Value> done) override {
    const auto found = options_.secrets.find(name);
    done(found == options_.secrets.end() ? Value() : found->second);
  }

 private:
  const CallOptions& options_;
};

// Runs its loop on the caller's thread.
class LoneCall {
 public:
  LoneCall(std::shared_ptr<const HostFunction> function, const std::string& name, Value args,
           const CallOptions& options)
      : options_(options), backing_(std::make_shared<GivenBacking>(options)) {
    Header header;
    header.run_id = options.run_id.empty() ? NewRunId() : options.run_id;
    header.scope = options.scope;
    header.principal = options.principal;
    header.roles = options.roles;
    header.metadata = options.metadata;
    header.time_zone = options.time_zone;
    header.limits = kDefaultLimits;
    header.functions = std::vector{name};
    facts_.header = std::make_shared<const Header>(std::move(header));
    facts_.context = std::make_shared<const std::any>(options.context);
    facts_.function = std::move(function);
    facts_.index = options.index;
    facts_.retried = options.retried;
    facts_.report = [this](const Progress& progress) { result_.progress.push_back(progress); };
    facts_.backing = backing_;
    facts_.made.args = std::move(args);
    for (const std::string& label : Union(options.labels)) {
      CheckLabel(label);
      facts_.labels.push_back({.label = label});
    }
    if (options.authorization) facts_.attest = [text = *options.authorization] { return text; };
  }

  ~LoneCall() {
    // The first jobs may close an iterator, and the invoker waits for the threads that do so.
    RunJobs();
    invoker_.reset();
    offload_.reset();
    RunJobs();
  }
  LoneCall(const LoneCall&) = delete;
  LoneCall& operator=(const LoneCall&) = delete;

  CallResult Make() {
    std::vector<Answered> answers;
    while (const std::optional<AuthorizedCall> authorized = Authorize()) {
      const Invoked invoked = Run(*authorized, answers);
      if (invoked.kind != Invoked::Kind::kSuspended || answers.size() == options_.answers.size()) {
        Conclude(invoked);
        break;
      }
      answers.push_back({.question = invoked.question, .answer = options_.answers[answers.size()]});
      facts_.kept = invoked.kept;
    }
    return result_;
  }

 private:
  const HostFunction& function() const { return *facts_.function; }

  void RunJobs() {
    loop_.RunUntil([this] { return !loop_.has_jobs(); });
  }

  // Calls `start` on the loop with a callback, and runs the loop until that has been called.
  template <class T, class Start>
  T Await(const Start& start) {
    std::optional<T> answer;
    loop_.Post([&] { start([&](T given) { answer.emplace(std::move(given)); }); });
    loop_.RunUntil([&] { return answer.has_value(); });
    return std::move(answer).value();
  }

  std::shared_ptr<GivenCall> NewCall(const CallFacts& facts, std::vector<Answered> answers = {}) {
    return std::make_shared<GivenCall>(loop_, facts, std::move(answers), options_);
  }

  Assessment Assess() {
    using Checked = std::variant<Value, Failure>;
    const auto checked =
        Await<Checked>([&](const auto& done) { invoker_.value().Check(NewCall(facts_), done); });
    if (const auto* failure = std::get_if<Failure>(&checked)) return {.failure = *failure};
    const auto kind =
        function().options.asks_without_policy ? Verdict::Kind::kAsk : Verdict::Kind::kAllow;
    Assessment assessment{.args = std::get<Value>(checked), .judgment = {.kind = kind}};
    facts_.checked = assessment.args;
    try {
      if (function().effect_of) facts_.effect = function().effect_of(assessment.args);
      if (function().options.approval.judge()) assessment.judgment.Add(Judge(assessment.args));
    } catch (...) {
      assessment.failure = {
          .code = code::kPolicyDenied,
          .message = facts_.header->functions[0] + " was denied, since a rule for it failed",
          .cause = std::current_exception()};
    }
    return assessment;
  }

  Judgment Judge(const Value& args) {
    const auto call = NewCall(facts_);
    const auto ask = [&](const Callback<Verdict>& judged) {
      function().options.approval.judge()(*call, args, judged);
    };
    return Judgment::Of(Await<Result<Verdict>>([&](const auto& done) {
                          Complete<Verdict>(loop_.mailbox(), ask, done);
                        }).value());
  }

  // Gives nothing if the call ends here, as the result then says.
  std::optional<AuthorizedCall> Authorize() {
    Assessment assessment = Assess();
    facts_.approved = options_.approved && assessment.judgment.asks();
    if (facts_.approved) assessment.judgment = {.kind = Verdict::Kind::kAllow};
    GateResult passed = Gate::Pass(*facts_.header, facts_.index, facts_.header->functions[0],
                                   NewCall(facts_)->effect(), assessment, {}, {});
    if (passed.failure) {
      result_.error = *passed.failure;
    } else if (!passed.authorized) {
      Pause({.kind = RequestKind::kApproval, .reason = passed.judgment.reason});
    }
    return std::move(passed.authorized);
  }

  Invoked Invoke(const std::shared_ptr<GivenCall>& call, const AuthorizedCall& authorized) {
    const auto holds = [](const std::function<void(bool)>& done) { done(true); };
    Invoked invoked = Await<Invoked>(
        [&](const auto& done) { invoker_.value().Invoke(call, authorized, holds, done); });
    result_.labels = Union(std::move(result_.labels), invoked.labels);
    for (const auto& [key, note] : invoked.notes) result_.notes[key] = note;
    return invoked;
  }

  // Runs the function, and reads its items if it iterates.
  Invoked Run(const AuthorizedCall& authorized, const std::vector<Answered>& answers) {
    result_.labels = Union(function().options.labels);
    result_.notes.clear();
    auto call = NewCall(facts_, answers);
    Invoked invoked = Invoke(call, authorized);
    result_.value = invoked.value;
    if (invoked.kind != Invoked::Kind::kReturned || !invoked.more) return invoked;
    CallFacts facts = facts_;
    IteratorStep& step = facts.iterator.emplace(IteratorStep{.key = call->idempotency_key()});
    std::vector<Value> items;
    while (invoked.kind == Invoked::Kind::kReturned && !step.closes) {
      invoked.value.ForEachElement([&](const Value& item) {
        if (!step.closes) items.push_back(item);
        step.closes = options_.max_items && std::ssize(items) >= *options_.max_items;
      });
      if (invoked.more != true) break;
      std::shared_ptr<Iteration> iteration = call->TakeIteration();
      call = NewCall(facts, call->TakeUnusedAnswers());
      call->SetIteration(std::move(iteration));
      invoked = Invoke(call, authorized);
    }
    result_.value = items;
    return invoked;
  }

  void Conclude(const Invoked& invoked) {
    using Kind = Invoked::Kind;
    const bool in_doubt = invoked.kind == Kind::kOutcomeUnknown ||
                          invoked.kind == Kind::kTimedOut ||
                          (invoked.error.cause && options_.retried);
    if (invoked.kind == Kind::kReturned) {
      result_.status = Status::kCompleted;
    } else if (invoked.kind == Kind::kSuspended) {
      Pause(invoked.question);
    } else if (in_doubt && NewCall(facts_)->effect() != Effect::kRead) {
      Pause({.kind = RequestKind::kUnknownOutcome, .reason = "its effect may have happened"});
    } else if (invoked.kind == Kind::kNotStarted || invoked.kind == Kind::kReplaced) {
      result_.error = {.code = code::kHostError,
                       .message = facts_.header->functions[0] + " asked to be called again"};
    } else {
      result_.error = invoked.error;
    }
  }

  void Pause(const Question& question) {
    result_.status = Status::kPaused;
    result_.request = {
        .kind = question.kind, .reason = question.reason, .details = question.details};
  }

  const CallOptions& options_;
  std::shared_ptr<Backing> backing_;
  CallFacts facts_;
  CallResult result_;
  Loop loop_;
  std::optional<Offload> offload_{std::in_place};
  std::optional<Invoker> invoker_{std::in_place, loop_, offload_.value(), size_t{1},
                                  RuntimeOptions().grace_ms};
};

}  // namespace
}  // namespace runsdk::internal

namespace runsdk {

CallResult CallFunction(const FunctionSet& functions, const std::string& name,
                        const std::vector<Value>& args, const CallOptions& options) {
  const auto found = functions.all().find(name);
  if (found == functions.all().end())
    throw Error(code::kInvalidOption, "there is no function " + name);
  if (options.max_items && *options.max_items < 1)
    throw Error(code::kInvalidOption, "max_items must be at least 1");
  if (auto failure = internal::CheckFits(Value(args), kDefaultLimits, "the list of arguments"))
    return {.error = std::move(*failure)};
  return internal::LoneCall(found->second, name, Value(args), options).Make();
}

}  // namespace runsdk
