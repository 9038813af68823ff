#include "runtime/compiled/batch.h"

#include <set>
#include <tuple>
#include <utility>

#include "base/os/crypto.h"
#include "hostfns/names.h"

namespace runsdk::internal {
namespace {

// The most concurrent runs of one batch, so that a long batch neither fills the runtime nor floods
// the systems that its functions call.
constexpr int kMaxRuns = 16;

Limits Override(Limits base, const Limits& overrides) {
  const auto take = [&](auto field) {
    if (overrides.*field.pointer) base.*field.pointer = overrides.*field.pointer;
  };
  std::apply([&](auto... field) { (take(field), ...); }, RunsdkFields(&base));
  return base;
}

RunOptions ForScript(const CompiledScript& script, RunOptions options) {
  if (!options.input.is_undefined())
    throw Error(code::kInvalidOption, "a compiled script takes its input as its first argument");
  if (!options.session.empty() || options.check.value_or(false))
    throw Error(code::kInvalidOption, "a compiled script takes neither `session` nor `check`");
  options.limits = Override(script.options.limits, options.limits);
  return options;
}

// Returns `globals` plus the members of `input`. A member whose key cannot be a variable's name is
// skipped, and stays reachable through `input`.
Value WithMembersOf(const Value& input, const Value& globals) {
  if (input.kind() != Value::Kind::kObject)
    throw ValueMismatch::Expected("an object, whose members become globals", input).At("input");
  ValueWriter out;
  std::set<std::string, std::less<>> names;
  const auto add = [&](std::string_view name, const Value& value) {
    if (CanNameVariable(name) && names.emplace(name).second) out.Key(name).Append(value);
  };
  out.BeginObject();
  // The application's globals come first, so that no input can override them.
  if (!globals.is_undefined()) globals.ForEachMember(add);
  input.ForEachMember(add);
  return out.EndObject().Finish();
}

}  // namespace

Batch::Batch(Services& services, Runner& runner, std::shared_ptr<const CompiledScript> script,
             const std::vector<Value>& inputs, RunOptions options, AttemptOptions setting,
             Done done)
    : services_(services),
      runner_(runner),
      script_(std::move(script)),
      options_(ForScript(*script_, std::move(options))),
      setting_(std::move(setting)),
      header_(NewHeader(services, options_, *setting_.functions)),
      done_(std::move(done)),
      halt_(CheckStart({}, options_.globals, header_.limits, *setting_.functions)) {
  // A loader may give each scope modules of its own.
  if (!services.options.load_module || header_.scope == script_->scope)
    setting_.importer = script_->importer;
  starts_.reserve(inputs.size());
  outcomes_.reserve(inputs.size());
  for (const Value& input : inputs) Admit(input);
}

void Batch::Admit(const Value& input) {
  Start& start = starts_.emplace_back(input, options_.globals);
  std::optional<Failure> failure;
  try {
    failure = CheckStart(input, {}, header_.limits, *setting_.functions);
    if (!failure && script_->options.input_as_globals) {
      start.globals = WithMembersOf(input, options_.globals);
      failure = CheckStart({}, start.globals, header_.limits, *setting_.functions);
    }
  } catch (const Error& error) {
    failure = {.code = code::kInvalidValue, .message = error.what()};
  }
  outcomes_.push_back(failure ? Outcome{.status = Status::kFailed, .error = *failure} : Outcome{});
}

std::vector<size_t> Batch::Begin(std::function<void()> ended) {
  ended_ = std::move(ended);
  std::vector<size_t> open;
  for (size_t i = 0; i < outcomes_.size(); ++i) {
    if (!outcomes_[i].failed()) open.push_back(i);
  }
  unfinished_ = open.size();
  EndIfDone();
  return open;
}

Header Batch::SharedHeader() const {
  Header header = header_;
  header.source = script_->source;
  header.purpose = Purpose::kShare;
  header.prepared = script_->prepared;
  if (setting_.importer) header.module_sources = script_->module_sources;
  return header;
}

std::string Batch::SharingKey() const {
  return Digest({script_->id, reuses() ? "" : header_.run_id, header_.scope, header_.time_zone,
                 header_.locale, Value(header_.limits).text(), Value(header_.functions).text(),
                 Value(header_.synchronous).text(), Value(header_.fetches).text(),
                 Value(header_.conclusions).text(), Value(header_.labels).text()});
}

Delivery Batch::StartOf(size_t input, Millis now) const {
  return {.time = now, .value = Value::Array({starts_[input].input, starts_[input].globals})};
}

std::optional<Failure> Batch::halt() const {
  if (halt_ || !setting_.stop.stop_requested()) return halt_;
  return Failure{.code = code::kCancelled, .message = "the run was cancelled"};
}

void Batch::Finish(size_t input, Outcome outcome) {
  if (outcome.labels.empty() && header_.labels) outcome.labels = *header_.labels;
  outcomes_[input] = std::move(outcome);
  starts_[input] = {};
  --unfinished_;
  EndIfDone();
}

void Batch::EndIfDone() {
  if (unfinished_ > 0) return;
  std::exchange(done_, nullptr)(std::move(outcomes_));
  std::exchange(ended_, nullptr)();
}

void Batch::HandOver(size_t input) {
  handed_over_.push_back(input);
  StartRuns();
}

void Batch::StartRuns() {
  // A refused run completes synchronously and calls StartRuns again, so guard against re-entry.
  if (std::exchange(starting_, true)) return;
  for (; !handed_over_.empty() && running_ < kMaxRuns; handed_over_.pop_front()) {
    const size_t input = handed_over_.front();
    if (const auto failure = halt()) {
      Finish(input, {.status = Status::kFailed, .error = *failure});
      continue;
    }
    AttemptOptions setting = setting_;
    Header header = NewHeader(services_, options_, *setting.functions);
    header.prepared = script_->prepared;
    Journal journal = NewJournal(services_, std::move(header), script_->source,
                                 starts_[input].input, starts_[input].globals, setting);
    ++running_;
    runner_.Run(std::move(journal), options_.idempotency_key, std::move(setting),
                [self = shared_from_this(), input](Result<Outcome> result) {
                  --self->running_;
                  result.ok() ? self->Finish(input, std::move(result.value()))
                              : self->Refuse(input, result.error());
                  self->StartRuns();
                });
  }
  starting_ = false;
}

// Fails only this input: other inputs may already have had effects, so an error must not discard
// their outcomes. A batch with an idempotency key has only one input, and reports the error itself.
void Batch::Refuse(size_t input, const std::exception_ptr& error) {
  if (!options_.idempotency_key.empty()) {
    std::exchange(done_, nullptr)(error);
    return std::exchange(ended_, nullptr)();
  }
  Failure failure = StoreFailure(error);
  failure.resumable = false;
  Finish(input, {.status = Status::kFailed, .error = failure});
}

}  // namespace runsdk::internal
