#include "bridge/steps.h"

#include <stdexcept>
#include <utility>

#include "bridge/fields.h"
#include "bridge/item_source.h"

namespace runsdk::bridge {
namespace {

Value Describe(const CallInfo& info, bool checked_before, int64_t revision) {
  ValueWriter out;
  out.BeginObject().Member("runId", info.run_id()).Member("index", info.index());
  out.Member("function", info.function()).Member("effect", info.effect());
  out.Member("principal", info.principal()).Member("roles", info.roles());
  out.Member("labels", info.labels()).Member("scope", info.scope());
  out.Member("metadata", info.metadata()).Member("idempotencyKey", info.idempotency_key());
  out.Member("timeZone", info.time_zone()).Member("valueBytes", info.limits().value_bytes);
  if (revision > 0) out.Member("revision", revision);
  if (info.has_format_1()) out.Member("format", 1);
  if (checked_before) out.Member("checkedBefore", true);
  return out.EndObject().Finish();
}

Value ValueOrThrow(const std::string& how, std::string text) {
  if (how == "value") {
    try {
      return Value::Parse(std::move(text));
    } catch (const Error& error) {
      throw UndeliverableResult(code::kNotSerializable, error.what());
    }
  }
  if (how == "outcomeUnknown") throw OutcomeUnknown("the function threw OutcomeUnknown");
  if (how == "notStarted") throw NotStarted();
  if (how == "hostError") throw std::runtime_error("the function threw");
  const Value said = Value::Parse(std::move(text));
  if (how == "scriptError")
    throw DetailedError(said[0].As<std::string>(), said[1].As<std::string>(), said[2]);
  if (how == "mismatch") throw ValueMismatch(said.As<std::string>());
  throw UndeliverableResult(code::kNotSerializable, said.As<std::string>());
}

Value TakeReply(Replies& replies, Message::Kind kind, const CallInfo& info, const Value& args,
                int64_t revision) {
  if (replies.given.empty()) {
    if (!replies.wanted) {
      replies.wanted = Value::Object({{"step", kind},
                                      {"head", Describe(info, false, revision).text()},
                                      {"body", args.text()}});
    }
    throw std::runtime_error("the step has no reply yet");
  }
  const Value reply = replies.given.front();
  replies.given.pop_front();
  return ValueOrThrow(reply[0].As<std::string>(), reply[1].As<std::string>());
}

// Holes count, and so does each use of a shared part. A cycle throws too.
void CountValues(const Value& value, size_t max_values, size_t& count) {
  if (++count > max_values) {
    throw ValueMismatch("the arguments hold more than " + std::to_string(max_values) +
                        " values; send them in parts");
  }
  const auto visit = [&](const Value& part) { CountValues(part, max_values, count); };
  const Value::Kind kind = value.kind();
  if (kind == Value::Kind::kObject || kind == Value::Kind::kError) {
    value.ForEachMember([&](std::string_view, const Value& member) { visit(member); });
  } else if (kind == Value::Kind::kArray || kind == Value::Kind::kSet ||
             kind == Value::Kind::kMap) {
    value.ForEachElement(visit);
  }
}

Verdict ReadVerdict(const Value& said) {
  Verdict verdict;
  Fields fields(said, "a verdict");
  verdict.kind = fields.Get("verdict").As<Verdict::Kind>();
  if (const Value given = fields.Get("approvers"); given.kind() > Value::Kind::kNull) {
    Approvers& approvers = verdict.approvers.emplace();
    Fields who(given, "approvers");
    if (given["roles"].kind() == Value::Kind::kString)
      approvers.roles = {who.Get("roles").As<std::string>()};
    who.ReadAll(approvers).End();
  }
  fields.ReadAll(verdict).End();
  return verdict;
}

// Anything else, such as the nothing of a forgotten `return`, denies.
Verdict VerdictOfRule(const Value& said) {
  if (said.kind() == Value::Kind::kBoolean) return said == true ? Verdict::Ask() : Verdict::Allow();
  try {
    return ReadVerdict(said);
  } catch (const Error& error) {
    return Verdict::Deny(std::string("a rule of the application's gave no verdict (") +
                         error.what() + ")");
  }
}

}  // namespace

PreparedAttempt::~PreparedAttempt() {
  if (done_) End(std::make_exception_ptr(Error(code::kInterrupted, "`prepare` answered too late")));
}

decltype(HostFunction::check) Steps::Checker(size_t max_values, int64_t revision) {
  return [this, max_values, revision](const CallInfo& info, const Value& args,
                                      Callback<Value> done) {
    if (max_values > 0) {
      size_t count = 0;
      args.ForEachElement([&](const Value& argument) { CountValues(argument, max_values, count); });
    }
    Begin(Message::Kind::kCheck, info, nullptr, args, std::move(done), revision);
  };
}

Rule Steps::Judge(Message::Kind kind, int64_t revision) {
  return Rule::Async(
      [this, kind, revision](const CallInfo& info, const Value& args, Callback<Verdict> done) {
        Begin(
            kind, info, nullptr, args,
            [done = std::move(done)](Result<Value> said) {
              done(Result<Verdict>::Of([&] { return VerdictOfRule(said.value()); }));
            },
            revision);
      });
}

// A reviewer may not return a boolean, because true could mean either "approve" or "ask".
Reviewer Steps::Review() {
  return [this](const CallInfo& info, const Request& request, Callback<Verdict> done) {
    Begin(Message::Kind::kReview, info, nullptr, request.ToValue(),
          [done = std::move(done)](Result<Value> said) {
            done(Result<Verdict>::Of([&] { return ReadVerdict(said.value()); }));
          });
  };
}

Simulator Steps::Simulate(int64_t revision) {
  return Simulator::Async(
      [this, revision](const CallInfo& info, const Value& args, Callback<Value> done) {
        Begin(Message::Kind::kSimulate, info, nullptr, args, std::move(done), revision);
      });
}

decltype(HostFunction::run) Steps::Runner(int64_t revision) {
  return [this, revision](Call& call, const Value& args, Callback<Value> done) {
    Begin(Message::Kind::kRun, call, &call, args, std::move(done), revision);
  };
}

void Steps::Pull(Call& call, const Value& request, Callback<Value> done) {
  Begin(Message::Kind::kPull, call, &call, request, std::move(done));
}

void Steps::CloseIterator(int64_t number, Callback<Value> done) {
  Begin({.kind = Message::Kind::kCloseIterator, .body = number}, nullptr, std::move(done));
}

ModuleLoader Steps::Loader() {
  return [this](Call& call, const std::string& name) {
    const Value source = call.Await([&](const Callback<Value>& done) {
      Begin(Message::Kind::kLoad, call, nullptr, Value::Array({name}), done);
    });
    return source.As<std::optional<std::string>>();
  };
}

Value Steps::CallHook(Call& call, const std::string& name, const Value& args) {
  return call.Await([&](const Callback<Value>& done) {
    Begin(Message::Kind::kHook, call, nullptr, Value::Array({name, args}), done);
  });
}

void Steps::Begin(Message::Kind kind, const CallInfo& info, Call* call, const Value& args,
                  Callback<Value> done, int64_t revision) {
  if (Replies* const* replies = std::any_cast<Replies*>(&info.context()))
    return done(
        Result<Value>::Of([&] { return TakeReply(**replies, kind, info, args, revision); }));
  const auto* prepared = std::any_cast<std::shared_ptr<PreparedAttempt>>(&info.context());
  Begin({.kind = kind,
         .operation = prepared != nullptr ? (*prepared)->operation()
                                          : std::any_cast<int64_t>(info.context()),
         .head = Describe(info, kind == Message::Kind::kCheck && info.checked_before(), revision),
         .body = args},
        call, std::move(done));
}

void Steps::Handle(int64_t operation, const char* handler, Message subject, Callback<Value> done,
                   Callback<ResumeOptions> prepared) {
  subject.kind = Message::Kind::kHandle;
  subject.operation = operation;
  subject.head = handler;
  Begin(std::move(subject), nullptr, std::move(done), std::move(prepared));
}

void Steps::Begin(Message message, Call* call, Callback<Value> done,
                  Callback<ResumeOptions> prepared) {
  const auto step = std::make_shared<Step>();
  step->done = std::move(done);
  step->prepared = std::move(prepared);
  step->call = call;
  {
    const std::scoped_lock lock(mutex_);
    if (abandoned_) return;
    steps_[message.step = next_++] = step;
  }
  const Message signal{
      .kind = Message::Kind::kSignal, .operation = message.operation, .step = message.step};
  sink_(std::move(message));
  if (call != nullptr) step->on_stop.emplace(call->stop_token(), [this, signal] { sink_(signal); });
}

void Steps::Reply(int64_t step, const std::string& how, std::string text) {
  std::unique_lock lock(mutex_);
  const auto found = steps_.extract(step);
  lock.unlock();
  if (!found) return;
  const Step& ended = *found.mapped();
  if (how == "iterator" && ended.call != nullptr) {
    ended.call->Iterate(std::make_shared<LanguageSource>(*this, step));
    return ended.done(Value());
  }
  ended.done(Result<Value>::Of([&] { return ValueOrThrow(how, std::move(text)); }));
}

void Steps::ReplyToPrepare(int64_t step, ResumeOptions options) {
  std::unique_lock lock(mutex_);
  const auto found = steps_.extract(step);
  lock.unlock();
  if (found) found.mapped()->prepared(std::move(options));
}

std::optional<Value> Steps::Ask(int64_t step, std::string text) {
  std::unique_lock lock(mutex_);
  const auto found = steps_.find(step);
  const std::shared_ptr<Step> asker = found == steps_.end() ? nullptr : found->second;
  lock.unlock();
  Fields fields(Value::Parse(std::move(text)), "the request");
  if (const Value given = fields.Get("progress"); !given.is_undefined()) {
    const auto progress = ReadOptions<Progress>(given, "progress");
    // A timer of the function's may fire once more after its end.
    if (asker && asker->call != nullptr) asker->call->Report(progress);
    return Value();
  }
  if (!asker || asker->call == nullptr)
    throw Error(code::kInvalidOption,
                "only a function that is running can ask, add a label, or have its authorization");
  if (fields.Get("authorization") == true) return asker->call->Authorization();
  if (const Value label = fields.Get("label"); !label.is_undefined()) {
    asker->call->AddLabel(label.As<std::string>());
    return Value();
  }
  AuthPrompt prompt;
  std::optional<std::string> question;
  const Value details = fields.Get("details");
  fields.Read("question", question)
      .Read("provider", prompt.provider)
      .Read("url", prompt.url)
      .Read("reason", prompt.reason)
      .End();
  try {
    if (question) return asker->call->Ask(*question, details);
    asker->call->RequireAuth(prompt);
    return Value();
  } catch (const Suspended&) {
    return std::nullopt;
  }
}

bool Steps::has_open() {
  const std::scoped_lock lock(mutex_);
  return !steps_.empty();
}

void Steps::Abandon() {
  std::unique_lock lock(mutex_);
  abandoned_ = true;
  // A callback that is dropped counts as an unknown outcome.
  const auto dropped = std::exchange(steps_, {});
  lock.unlock();
}

}  // namespace runsdk::bridge
