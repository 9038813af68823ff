#include "runtime/compiled/batch.h"

#include <tuple>
#include <utility>

#include "base/os/crypto.h"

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
  if (options.globals.is_undefined()) options.globals = script.options.globals;
  return options;
}

// Whether the value has no container and no tag inside, and so is no larger than its text.
bool IsFlat(std::string_view text) {
  return text.find('{', 1) == std::string_view::npos && text.find('[', 1) == std::string_view::npos;
}

}  // namespace

Batch::Batch(Services& services, Runner& runner, std::shared_ptr<const CompiledScript> script,
             Inputs inputs, RunOptions options, AttemptOptions setting,
             std::shared_ptr<Results> results, Done done)
    : services_(services),
      runner_(runner),
      script_(std::move(script)),
      options_(ForScript(*script_, std::move(options))),
      setting_(std::move(setting)),
      header_(NewHeader(services, options_, *setting_.functions)),
      done_(std::move(done)),
      inputs_(std::move(inputs)),
      results_(std::move(results)),
      halt_(CheckStart({}, options_.globals, header_.limits, *setting_.functions)) {
  // A loader may give each scope modules of its own.
  if (!services.options.load_module || header_.scope == script_->scope)
    setting_.importer = script_->importer;
  if (script_->options.quick && !has_identity() && !options_.preview) {
    setting_.quick = {.patterns = *script_->options.quick,
                      .task_key = Digest({"quick", TaskKey(header_.principal)})};
  }
  for (size_t i = 0; i < inputs_.values.size(); ++i) {
    if (auto failure = CheckInput(inputs_.values[i])) inputs_.refused.emplace(i, *failure);
  }
}

std::optional<Failure> Batch::CheckInput(const Value& input) const {
  if (!IsFlat(input.text()) || std::ssize(input.text()) > header_.limits.value_bytes) {
    if (auto failure = CheckStart(input, {}, header_.limits, *setting_.functions)) return failure;
  }
  const ScriptOptions& options = script_->options;
  if ((!options.fields && !options.input_as_globals) || input.kind() == Value::Kind::kObject)
    return std::nullopt;
  const auto mismatch = ValueMismatch::Expected("an object, whose members are variables", input);
  return Failure{.code = code::kInvalidValue, .message = mismatch.At("input").what()};
}

std::vector<size_t> Batch::Begin(std::function<void()> ended) {
  ended_ = std::move(ended);
  std::vector<size_t> open;
  for (size_t i = 0; i < inputs_.values.size(); ++i) {
    if (!inputs_.refused.contains(i)) open.push_back(i);
  }
  unfinished_ = open.size();
  EndIfDone();
  return open;
}

Header Batch::SharedHeader() const {
  Header header = header_;
  header.source = script_->source;
  header.purpose = Purpose::kShare;
  header.formula = script_->formula;
  header.prepared = script_->prepared;
  if (setting_.importer) header.module_sources = script_->module_sources;
  return header;
}

std::string Batch::SharingKey() const {
  const std::string& owner = inputs_.series.empty() ? header_.run_id : inputs_.series;
  return TaskKey(script_->options.reuse ? "" : owner);
}

std::string Batch::TaskKey(const std::string& owner) const {
  return Digest({script_->id, owner, header_.scope, header_.time_zone, header_.locale,
                 Value(header_.limits).text(), Value(header_.functions).text(),
                 Value(header_.synchronous).text(), Value(header_.fetches).text(),
                 Value(header_.conclusions).text(), Value(header_.labels).text(),
                 Value(header_.json_texts).text(), Value(header_.contents).text()});
}

Delivery Batch::StartOf(std::span<const size_t> inputs, Millis now) const {
  ValueWriter out;
  out.BeginArray().BeginArray();
  for (const size_t input : inputs) out.Append(inputs_.values[input]);
  out.EndArray().String(options_.globals.text());
  return {.time = now, .value = out.EndArray().Finish()};
}

std::optional<Failure> Batch::halt() const {
  if (halt_ || !(setting_.stop.stop_requested() || results_->has_enough())) return halt_;
  return Failure{.code = code::kCancelled, .message = "the run was cancelled"};
}

// Refused inputs are reported in their turn, so that a batch that stops after some failures stops
// at the first ones.
void Batch::ReportRefusedBefore(size_t input) {
  while (!inputs_.refused.empty() && inputs_.refused.begin()->first < input) {
    auto first = inputs_.refused.extract(inputs_.refused.begin());
    results_->Take(first.key(), {.status = Status::kFailed, .error = std::move(first.mapped())});
  }
}

void Batch::Finish(size_t input, Outcome outcome) {
  ReportRefusedBefore(input);
  if (outcome.labels.empty() && header_.labels) outcome.labels = *header_.labels;
  results_->Take(input, std::move(outcome));
  inputs_.values[input] = {};
  --unfinished_;
  EndIfDone();
}

void Batch::EndIfDone() {
  if (unfinished_ > 0) return;
  ReportRefusedBefore(inputs_.values.size());
  std::exchange(done_, nullptr)(std::monostate());
  std::exchange(ended_, nullptr)();
}

void Batch::HandOver(size_t input) {
  ReportRefusedBefore(input);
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
    header.formula = script_->formula;
    header.prepared = script_->prepared;
    Journal journal = NewJournal(services_, std::move(header), script_->source,
                                 inputs_.values[input], options_.globals, setting);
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
// their outcomes. A batch with an identity has only one input, and reports the error itself.
void Batch::Refuse(size_t input, const std::exception_ptr& error) {
  if (has_identity()) {
    std::exchange(done_, nullptr)(error);
    return std::exchange(ended_, nullptr)();
  }
  Failure failure = StoreFailure(error);
  failure.resumable = false;
  Finish(input, {.status = Status::kFailed, .error = failure});
}

}  // namespace runsdk::internal
