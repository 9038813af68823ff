#include "runtime/core.h"

namespace runsdk::internal {

RuntimeCore::RuntimeCore(RuntimeOptions options)
    : external_loop_(options.external_loop),
      hardened_(options.pool.hardened),
      functions_(std::exchange(options.functions, {})),
      policy_(std::exchange(options.policy, {}), !options.store.empty()) {
  services_.emplace(*loop_, std::move(options), policy_, functions_);
  surroundings_ = {.limits = services_->limits,
                   .packages = services_->options.packages,
                   .has_loader = static_cast<bool>(services_->options.load_module),
                   .allow_eval = services_->options.allow_eval,
                   .can_pause = services_->can_pause()};
  for (const auto& [name, source] : services_->options.modules)
    surroundings_.modules.push_back(name);
  runner_.emplace(*services_);
  sessions_.emplace(*services_, *runner_);
  batches_.emplace(*services_, *runner_);
  workers_.emplace(*services_, *runner_);
  watchers_.emplace(*services_);
  if (const auto* clock = services_->options.clock.target<ManualClock>()) Follow(*clock);
  if (!external_loop_) thread_ = std::thread([this] { RunToEnd(); });
}

void RuntimeCore::Follow(const ManualClock& clock) {
  const auto wake = [this] {
    for (const auto& attempt : runner_->attempts()) attempt->Wake();
    workers_->Wake();
  };
  const auto look = [this] {
    // A batch goes on until its inputs have ended, also while their attempts wait for the clock.
    Activity activity{.busy =
                          !services_->idle() || (!batches_->idle() && runner_->attempts().empty())};
    for (const auto& attempt : runner_->attempts()) attempt->Report(activity);
    workers_->Report(activity);
    return activity;
  };
  clock_follower_ = std::make_shared<ClockFollower>(*loop_, wake, look);
  ClockFollower::Follow(clock, clock_follower_);
}

void RuntimeCore::RunToEnd() {
  loop_->RunUntil([this] { return closing_ && idle() && watchers_->idle() && drains_.empty(); });
}

void RuntimeCore::Evaluate(const std::shared_ptr<const CompiledScript>& script, Inputs inputs,
                           RunOptions options, bool shared,
                           const std::shared_ptr<Results>& results) {
  const auto end = [results](const Result<std::monostate>& result) {
    results->End(result.ok() ? nullptr : result.error());
  };
  Submit<std::monostate>(end, [&](const Callback<std::monostate>& safe) {
    CheckNotDraining();
    if (shared && !options.idempotency_key.empty())
      throw Error(code::kInvalidOption, "one idempotency key cannot stand for many inputs");
    if (shared && !options.retry_of.empty())
      throw Error(code::kInvalidOption, "many inputs cannot be the retry of one run");
    results->Begin(inputs.values.size());
    const std::string code = script->source + "\n" + script->options.helpers.value_or("");
    AttemptOptions setting = MakeSetting(Functions(), policy_.Get(), code, options);
    const auto batch =
        std::make_shared<Batch>(*services_, *runner_, script, std::move(inputs), std::move(options),
                                std::move(setting), results, safe);
    return [this, batch, shared] { batches_->Add(batch, shared); };
  });
}

void RuntimeCore::Work(WorkOptions options, bool once, Callback<WorkReport> done) {
  Submit(std::move(done), [&](const Callback<WorkReport>& safe) {
    CheckNotDraining();
    CheckWorkOptions(options);
    if (!services_->has_store())
      throw Error(code::kInvalidOption, "a worker needs a runtime with a store");
    return [this, job = Worker::Job{.options = std::move(options), .once = once, .done = safe}] {
      workers_->Add(job);
      if (draining_) workers_->Stop();
    };
  });
}

void RuntimeCore::CheckNotDraining() const {
  if (draining_) throw Error(code::kRuntimeClosed, "the runtime is draining, and starts nothing");
}

void RuntimeCore::Drain(int64_t timeout_ms, Callback<bool> done) {
  Submit(std::move(done), [&](const Callback<bool>& safe) {
    CheckRange("drain_ms", timeout_ms, 0);
    draining_ = true;
    return [this, timeout_ms, safe] { BeginDrain(timeout_ms, safe); };
  });
}

void RuntimeCore::BeginDrain(int64_t timeout_ms, const Callback<bool>& done) {
  static constexpr Millis kLookMs = 5;
  using Clock = std::chrono::steady_clock;
  workers_->Stop();
  const auto place = drains_.emplace(drains_.end());
  const auto look = [this, place, done,
                     end = Clock::now() + std::chrono::milliseconds(timeout_ms)] {
    const bool drained = idle() && !services_->has_late_results();
    if (!drained && !closing_ && Clock::now() < end) return place->value().Start(kLookMs);
    done(drained && !closing_);
    drains_.erase(place);
  };
  place->emplace(*loop_, look).Start(0);
}

void RuntimeCore::Close(int64_t drain_ms) {
  CheckRange("drain_ms", drain_ms, 0);
  {
    const std::scoped_lock shut(gate_);
    if (mailbox_->is_current() || (!closed_ && (services_->invoker.runs_this_thread() ||
                                                services_->reviewers.runs_this_thread() ||
                                                services_->handlers.runs_this_thread()))) {
      throw Error(code::kWouldDeadlock,
                  "a runtime cannot be closed from its own function or callback");
    }
    if (drain_ms == 0 && std::exchange(closed_, true)) return;
  }
  if (drain_ms > 0) {
    const auto drained = FutureOf<bool>([&](const auto& done) { Drain(drain_ms, done); });
    const auto is_ready = [&] {
      return drained.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    };
    if (external_loop_ && !is_ready()) loop_->RunUntil(is_ready);
    drained.wait();
    return Close(0);
  }
  {
    const std::scoped_lock no_reads(reads_);
  }
  loop_->Post([this] {
    closing_ = true;
    clock_follower_.reset();
    watchers_->Close();
    workers_->Close();
    batches_->Close();
    sessions_->Close();
    runner_->Close();
    services_->checker.Close();
  });
  external_loop_ ? RunToEnd() : thread_.join();
  watchers_.reset();
  workers_.reset();
  batches_.reset();
  sessions_.reset();
  runner_.reset();
  // This waits for the functions that attempts abandoned. The jobs that they post run afterwards.
  services_.reset();
  loop_->RunUntil([this] { return !loop_->has_jobs(); });
  loop_.reset();
  // Destroy the host functions too, since they may hold threads and descriptors.
  functions_.Clear();
}

int RuntimeCore::Poll() {
  if (!external_loop_) throw Error(code::kInvalidOption, "Poll needs the option external_loop");
  return loop_ && !mailbox_->is_current() ? loop_->Poll() : -1;
}

}  // namespace runsdk::internal
