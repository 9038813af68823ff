// The public face of a runtime: it takes calls from any thread to the loop, and results back.

#include "runsdk/runtime.h"

#include <mutex>
#include <optional>
#include <shared_mutex>
#include <thread>

#include "hostfns/declarations.h"
#include "runtime/runner.h"

namespace runsdk {

using internal::StoredRuns;

struct Runtime::Impl {
  explicit Impl(RuntimeOptions options)
      : external_loop(options.external_loop), functions(std::exchange(options.functions, {})) {
    services.emplace(*loop, std::move(options));
    runner.emplace(*services);
    if (!external_loop) thread = std::thread([this] { RunToEnd(); });
  }

  void RunToEnd() {
    loop->RunUntil([this] { return closing && runner->idle(); });
  }

  // Runs `prepare` here, and the job that it gives on the loop. What it throws goes to `done`.
  template <class T, class Prepare>
  void Submit(Callback<T> given, const Prepare& prepare) {
    const Callback<T> done = [given = std::move(given)](Result<T> result) {
      try {
        given(std::move(result));
      } catch (...) {  // NOLINT(bugprone-empty-catch): there is nobody to tell.
      }
    };
    std::shared_lock open(gate);
    if (closed) {
      open.unlock();
      return done(std::make_exception_ptr(Error(code::kRuntimeClosed, "the runtime is closed")));
    }
    try {
      loop->Post(prepare(done));
    } catch (...) {
      loop->Post([done, error = std::current_exception()] { done(error); });
    }
  }

  template <class T, class Work>
  void UseStore(Callback<T> given, Work work) {
    Submit(std::move(given), [&](const Callback<T>& done) {
      return [this, work = std::move(work), done] { services->UseStore<T>(work, done); };
    });
  }

  template <class T, class Start>
  std::future<T> Promise(const Start& start) {
    if (mailbox->is_current()) {
      throw Error(code::kWouldDeadlock,
                  "nothing on the runtime's loop may wait for it; pass a callback");
    }
    const auto promise = std::make_shared<std::promise<T>>();
    std::future<T> future = promise->get_future();
    start([promise](Result<T> result) {
      result.ok() ? promise->set_value(std::move(result.value()))
                  : promise->set_exception(result.error());
    });
    return future;
  }

  std::shared_ptr<const FunctionSet> Functions() {
    const std::scoped_lock lock(functions_mutex);
    if (!snapshot) snapshot = std::make_shared<const FunctionSet>(functions);
    return snapshot;
  }

  const bool external_loop;
  std::mutex functions_mutex;
  FunctionSet functions;
  // What attempts share until the next Add.
  std::shared_ptr<const FunctionSet> snapshot;

  // Held to post a job. Close takes it whole, so each job is either refused or seen to its end.
  std::shared_mutex gate;
  bool closed = false;

  std::optional<internal::Loop> loop{std::in_place};
  const std::shared_ptr<internal::Loop::Mailbox> mailbox = loop->mailbox();
  std::optional<internal::Services> services;
  std::optional<internal::Runner> runner;
  // The loop has heard of Close.
  bool closing = false;
  std::thread thread;
};

Runtime::Runtime(RuntimeOptions options) : impl_(std::make_unique<Impl>(std::move(options))) {}

// NOLINTNEXTLINE(bugprone-exception-escape): a runtime that cannot close cannot be destroyed.
Runtime::~Runtime() { Close(); }

Runtime& Runtime::Add(const FunctionSet& functions) {
  const std::scoped_lock lock(impl_->functions_mutex);
  impl_->functions.Add(functions);
  impl_->snapshot.reset();
  return *this;
}

std::string Runtime::Types() const { return internal::Declarations(*impl_->Functions()); }

void Runtime::Run(std::string source, RunOptions options, Callback<Outcome> done) {
  impl_->Submit(std::move(done), [&](const Callback<Outcome>& safe) {
    internal::Setting setting =
        internal::MakeSetting(impl_->Functions(), {.context = std::move(options.context),
                                                   .functions = std::move(options.functions),
                                                   .allow = std::move(options.allow),
                                                   .on_event = std::move(options.on_event),
                                                   .stop = std::move(options.stop)});
    internal::Journal journal =
        internal::NewJournal(*impl_->services, std::move(source), options, setting);
    return [&runner = *impl_->runner, journal = std::move(journal), key = options.idempotency_key,
            setting = std::move(setting),
            safe]() mutable { runner.Run(std::move(journal), key, std::move(setting), safe); };
  });
}

void Runtime::Resume(Checkpoint checkpoint, std::vector<Decision> decisions, ResumeOptions options,
                     Callback<Outcome> done) {
  impl_->Submit(std::move(done), [&](const Callback<Outcome>& safe) -> internal::Loop::Job {
    if (checkpoint.run_id.empty() == checkpoint.continuation.empty()) {
      throw Error(code::kInvalidOption, "to resume, give either a run's id or a continuation");
    }
    const std::string scope = options.scope;
    internal::Setting setting = internal::MakeSetting(impl_->Functions(), std::move(options));
    internal::Runner& runner = *impl_->runner;
    if (checkpoint.continuation.empty()) {
      return
          [&runner, checkpoint, scope, decisions = std::move(decisions), setting, safe]() mutable {
            runner.ResumeStored(checkpoint.run_id, scope, std::move(decisions), std::move(setting),
                                safe);
          };
    }
    internal::Held held = internal::OpenToResume(*impl_->services, checkpoint.continuation, scope,
                                                 decisions, *setting.functions);
    return [&runner, held = std::move(held), checkpoint = std::move(checkpoint), setting,
            safe]() mutable {
      runner.ResumeHeld(std::move(held), checkpoint.continuation, std::move(setting), safe);
    };
  });
}

void Runtime::Decide(std::vector<Decision> decisions, Access access,
                     Callback<std::vector<Request>> done) {
  impl_->UseStore(std::move(done),
                  [decisions = std::move(decisions), access = std::move(access)](StoredRuns& runs) {
                    return runs.Decide(decisions, access);
                  });
}

void Runtime::Pending(PendingQuery query, Callback<std::vector<Request>> done) {
  impl_->UseStore(std::move(done),
                  [query = std::move(query)](StoredRuns& runs) { return runs.Pending(query); });
}

void Runtime::Get(std::string run_id, Access access, Callback<Outcome> done) {
  Describe(std::move(run_id), std::move(access), [done = std::move(done)](Result<RunInfo> info) {
    done(Result<Outcome>::Of([&] { return std::move(info.value().outcome); }));
  });
}

void Runtime::Describe(std::string run_id, Access access, Callback<RunInfo> done) {
  impl_->UseStore(std::move(done), [run_id = std::move(run_id), access = std::move(access)](
                                       StoredRuns& runs) { return runs.Describe(run_id, access); });
}

void Runtime::Cancel(std::string run_id, Access access, Callback<Outcome> done) {
  impl_->Submit(std::move(done), [&](const Callback<Outcome>& safe) {
    return [&runner = *impl_->runner, run_id = std::move(run_id), access = std::move(access),
            safe] { runner.Cancel(run_id, access, safe); };
  });
}

void Runtime::InspectSandbox(Callback<SandboxReport> done) {
  impl_->Submit(std::move(done), [&](const Callback<SandboxReport>& safe) {
    return [&runner = *impl_->runner, safe] { runner.InspectSandbox(safe); };
  });
}

std::future<Outcome> Runtime::Run(std::string source, RunOptions options) {
  return impl_->Promise<Outcome>(
      [&](const auto& done) { Run(std::move(source), std::move(options), done); });
}

std::future<Outcome> Runtime::Resume(Checkpoint checkpoint, std::vector<Decision> decisions,
                                     ResumeOptions options) {
  return impl_->Promise<Outcome>([&](const auto& done) {
    Resume(std::move(checkpoint), std::move(decisions), std::move(options), done);
  });
}

std::future<std::vector<Request>> Runtime::Decide(std::vector<Decision> decisions, Access access) {
  return impl_->Promise<std::vector<Request>>(
      [&](const auto& done) { Decide(std::move(decisions), std::move(access), done); });
}

std::future<std::vector<Request>> Runtime::Pending(PendingQuery query) {
  return impl_->Promise<std::vector<Request>>(
      [&](const auto& done) { Pending(std::move(query), done); });
}

std::future<Outcome> Runtime::Get(std::string run_id, Access access) {
  return impl_->Promise<Outcome>(
      [&](const auto& done) { Get(std::move(run_id), std::move(access), done); });
}

std::future<RunInfo> Runtime::Describe(std::string run_id, Access access) {
  return impl_->Promise<RunInfo>(
      [&](const auto& done) { Describe(std::move(run_id), std::move(access), done); });
}

std::future<Outcome> Runtime::Cancel(std::string run_id, Access access) {
  return impl_->Promise<Outcome>(
      [&](const auto& done) { Cancel(std::move(run_id), std::move(access), done); });
}

std::future<SandboxReport> Runtime::InspectSandbox() {
  return impl_->Promise<SandboxReport>([&](const auto& done) { InspectSandbox(done); });
}

void Runtime::Close() {
  Impl& impl = *impl_;
  {
    const std::scoped_lock shut(impl.gate);
    if (impl.mailbox->is_current() || (!impl.closed && impl.services->invoker.runs_this_thread())) {
      throw Error(code::kWouldDeadlock,
                  "a runtime cannot be closed from its own function or callback");
    }
    if (std::exchange(impl.closed, true)) return;
  }
  impl.loop->Post([&] {
    impl.closing = true;
    impl.runner->Close();
  });
  impl.external_loop ? impl.RunToEnd() : impl.thread.join();
  impl.runner.reset();
  // This waits for the functions that the attempts gave up on. What they leave for the loop runs
  // last.
  impl.services.reset();
  impl.loop->RunUntil([&] { return !impl.loop->has_jobs(); });
  impl.loop.reset();
}

int Runtime::descriptor() const { return impl_->loop ? impl_->loop->descriptor() : -1; }

int Runtime::Poll() {
  if (!impl_->external_loop)
    throw Error(code::kInvalidOption, "Poll needs the option external_loop");
  return impl_->loop && !impl_->mailbox->is_current() ? impl_->loop->Poll() : -1;
}

}  // namespace runsdk
