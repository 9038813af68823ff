#include "runtime/core.h"

namespace runsdk::internal {

RuntimeCore::RuntimeCore(RuntimeOptions options)
    : external_loop_(options.external_loop),
      functions_(std::exchange(options.functions, {})),
      policy_(std::exchange(options.policy, {}), !options.store.empty()) {
  services_.emplace(*loop_, std::move(options), policy_);
  surroundings_ = {.limits = services_->limits,
                   .has_loader = static_cast<bool>(services_->options.load_module),
                   .allow_eval = services_->options.allow_eval,
                   .can_pause = services_->can_pause()};
  for (const auto& [name, source] : services_->options.modules)
    surroundings_.modules.push_back(name);
  runner_.emplace(*services_);
  lanes_.emplace(*services_, *runner_);
  if (!external_loop_) thread_ = std::thread([this] { RunToEnd(); });
}

void RuntimeCore::RunToEnd() {
  loop_->RunUntil([this] { return closing_ && runner_->idle() && lanes_->idle(); });
}

void RuntimeCore::Evaluate(const std::shared_ptr<const CompiledScript>& script,
                           const std::vector<Value>& inputs, RunOptions options, bool shared,
                           Callback<std::vector<Outcome>> done) {
  Submit(std::move(done), [&](const Callback<std::vector<Outcome>>& safe) {
    if (shared && !options.idempotency_key.empty())
      throw Error(code::kInvalidOption, "one idempotency key cannot stand for many inputs");
    Setting setting = MakeSetting(Functions(), options);
    const auto batch = std::make_shared<Batch>(*services_, *runner_, script, inputs,
                                               std::move(options), std::move(setting), safe);
    return [this, batch, shared] { lanes_->Add(batch, shared); };
  });
}

void RuntimeCore::Add(const FunctionSet& functions) {
  const std::scoped_lock lock(functions_mutex_);
  functions_.Add(functions);
  snapshot_.reset();
}

std::shared_ptr<const FunctionSet> RuntimeCore::Functions() {
  const std::scoped_lock lock(functions_mutex_);
  if (!snapshot_) snapshot_ = std::make_shared<const FunctionSet>(functions_);
  return snapshot_;
}

void RuntimeCore::Close() {
  {
    const std::scoped_lock shut(gate_);
    if (mailbox_->is_current() || (!closed_ && (services_->invoker.runs_this_thread() ||
                                                services_->reviewers.runs_this_thread()))) {
      throw Error(code::kWouldDeadlock,
                  "a runtime cannot be closed from its own function or callback");
    }
    if (std::exchange(closed_, true)) return;
  }
  loop_->Post([this] {
    closing_ = true;
    lanes_->Close();
    runner_->Close();
  });
  external_loop_ ? RunToEnd() : thread_.join();
  lanes_.reset();
  runner_.reset();
  // This waits for the functions that the attempts gave up on. What they leave for the loop runs
  // last.
  services_.reset();
  loop_->RunUntil([this] { return !loop_->has_jobs(); });
  loop_.reset();
}

int RuntimeCore::Poll() {
  if (!external_loop_) throw Error(code::kInvalidOption, "Poll needs the option external_loop");
  return loop_ && !mailbox_->is_current() ? loop_->Poll() : -1;
}

}  // namespace runsdk::internal
