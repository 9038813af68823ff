#include "hostfns/invoker.h"

#include <utility>

#include "base/model/limits.h"
#include "base/os/completion.h"
#include "base/text/utf8.h"
#include "hostfns/argument_keys.h"
#include "hostfns/declarations.h"
#include "hostfns/defaults.h"
#include "hostfns/keywords.h"
#include "hostfns/omitted_arguments.h"

namespace runsdk::internal {
namespace {

constexpr size_t kMaxMessageBytes = 4096;

Value GivenByPosition(const CallContext& call) {
  const CallFacts& facts = call.facts();
  // A script of format 1 was written against declarations that have every argument by position.
  if (call.has_format_1()) return facts.made.args;
  ArgumentSource source = ArgumentSource::kScript;
  if (call.checked_before()) source = ArgumentSource::kCheckedBefore;
  if (facts.edited) source = ArgumentSource::kEdit;
  return ByPosition(*facts.function, facts.made.args, source);
}

std::variant<Value, Failure> Checked(const CallContext& call, Result<Value> result) {
  try {
    const Value& args = result.value();
    const CallFacts& facts = call.facts();
    const bool has_defaults =
        !facts.function->parameters_schema.is_undefined() && !facts.function->check_reads_state;
    if (facts.header->format == 1 && IsSameInFormat1(*facts.function, facts.checked, args))
      return facts.checked;
    if (args == facts.made.args) return args;
    if (!args.text().starts_with('['))
      throw std::logic_error("a check must give a list of arguments");
    ResolvedLimits limits = call.limits();
    ++limits.value_depth;
    if (auto failure = CheckFits(args, limits, "the list of checked arguments")) return *failure;
    // Only a schema has defaults. What a check without one adds is the application's own state.
    return has_defaults && DifferOnlyInDefaults(GivenByPosition(call), facts.checked, args)
               ? facts.checked
               : args;
  } catch (const ValueMismatch& mismatch) {
    auto signature = Result<std::string>::Of(
        [&] { return ". Expected " + SignatureText(call.function(), *call.facts().function); });
    return Failure{.code = code::kInvalidArguments,
                   .message = call.function() + ": " + Excerpt(mismatch.what(), kMaxMessageBytes) +
                              (signature.ok() ? Excerpt(signature.value(), kMaxMessageBytes) : "")};
  } catch (...) {
    return FailureForScript(std::current_exception(), call.function());
  }
}

// The check first sees what the script gave, since it may have a default for an omitted object.
void CheckArguments(const std::shared_ptr<const CallContext>& call, const Value& args,
                    const Callback<Value>& done) {
  const HostFunction& function = *call->facts().function;
  const std::optional<Value> filled = WithOmittedObjects(function.parameters_schema, args);
  if (!function.check) return done(filled.value_or(args));
  if (!filled) return function.check(*call, args, done);
  const auto check = [call](const Value& given, const Callback<Value>& then) {
    try {
      call->facts().function->check(*call, given, then);
    } catch (...) {
      then(std::current_exception());
    }
  };
  check(args, [check, filled = *filled, done](Result<Value> result) {
    if (result.ok()) return done(std::move(result));
    check(filled, done);
  });
}

Invoked Ended(const CallContext& call, Result<Value> result) {
  if (auto suspended = call.suspension()) return std::move(*suspended);
  try {
    const Value& value = result.value();
    if (auto failure = CheckFits(value, call.limits(), "the result of " + call.function())) {
      return {.kind = Invoked::Kind::kUndeliverable, .error = std::move(*failure)};
    }
    return {.kind = Invoked::Kind::kReturned, .value = value};
  } catch (const UndeliverableResult& error) {
    return {.kind = Invoked::Kind::kUndeliverable,
            .error = {.code = code::kNotSerializable,
                      .message = call.function() + ": " + Excerpt(error.what(), kMaxMessageBytes)}};
  } catch (const NotStarted&) {
    return {.kind = Invoked::Kind::kNotStarted};
  } catch (const FunctionReplaced&) {
    return {.kind = Invoked::Kind::kReplaced};
  } catch (const OutcomeUnknown&) {
    return {.kind = Invoked::Kind::kOutcomeUnknown,
            .error = FailureForScript(result.error(), call.function())};
  } catch (...) {
    return {.kind = Invoked::Kind::kThrew,
            .error = FailureForScript(result.error(), call.function())};
  }
}

}  // namespace

void Invoker::Check(const std::shared_ptr<const CallContext>& call,
                    const std::function<void(std::variant<Value, Failure>)>& done) {
  using Checking = std::variant<Value, Failure>;
  offload_.Run(call->scope(), call->facts().made.args, [call, done, mailbox = loop_.mailbox()] {
    const auto start = [&](const Callback<Checking>& finish) {
      // On the thread of the check, since its output must be measured too.
      const auto checked = [call, finish](Result<Value> result) {
        finish(Checked(*call, std::move(result)));
      };
      const HostFunction& function = *call->facts().function;
      Value args = GivenByPosition(*call);
      // A call that has passed before must not fail now, when a person may have approved it.
      if (!call->checked_before() || function.options.unknown_keys == UnknownKeys::kDrop)
        args = WithoutUnknownKeys(function, args);
      CheckArguments(call, args, checked);
    };
    Complete<Checking>(mailbox, start, [call, done](Result<Checking> result) {
      done(result.ok() ? std::move(result.value()) : Checked(*call, result.error()));
    });
  });
}

void Invoker::Invoke(const std::shared_ptr<CallContext>& call, const AuthorizedCall& authorized,
                     Confirm confirm, const std::function<void(Invoked)>& done) {
  Enqueue(std::make_shared<Invocation>(call, authorized.args(), std::move(confirm), done));
}

Iteration::Dispose Invoker::DisposerFor(const CallFacts& facts) {
  return [weak = std::weak_ptr(self_), mailbox = loop_.mailbox(), header = facts.header,
          function = facts.function,
          place = facts.made.function](std::shared_ptr<ItemSource> source) {
    mailbox->Post([weak, header, function, place, source = std::move(source)] {
      const auto self = weak.lock();
      if (!self) return;
      const auto call = std::make_shared<CallContext>(
          (*self)->loop_, CallFacts{.header = header,
                                    .context = std::make_shared<const std::any>(),
                                    .function = function,
                                    .made = {.function = place},
                                    .effect = Effect::kRead,
                                    .iterator = IteratorStep{.closes = true}});
      call->SetIteration(std::make_shared<Iteration>(source, std::vector<Value>(),
                                                     [](const std::shared_ptr<ItemSource>&) {}));
      const Confirm always = [](const std::function<void(bool)>& done) { done(true); };
      (*self)->Enqueue(std::make_shared<Invocation>(call, Value(), always, [](const Invoked&) {}));
    });
  };
}

void Invoker::Enqueue(const Owned& invocation) {
  const std::shared_ptr<CallContext>& call = invocation->call;
  const FunctionOptions& options = call->facts().function->options;
  if (options.group.empty()) return Start(invocation);
  invocation->group = (options.group_per_run ? call->run_id() : "") + " " + options.group;
  Group& group = groups_[invocation->group];
  if (!group.holder) {
    group.holder = invocation;
    group.queue.Start(call->scope());
    return Start(invocation);
  }
  group.waiting[next_ticket_] = invocation;
  group.queue.Add(call->scope(), next_ticket_++);
  if (group.holder->stuck) GiveUpWaiting(group);
}

void Invoker::Start(const Owned& invocation) {
  const std::shared_ptr<CallContext>& call = invocation->call;
  const FunctionOptions& options = call->facts().function->options;
  started_.insert(invocation);
  invocation->timer.emplace(loop_, [this, &one = *invocation] { OnTimer(one); })
      .Start(options.timeout_ms);
  const auto end = [this, weak = std::weak_ptr(invocation)](Invoked invoked) {
    if (const Owned alive = weak.lock()) OnEnded(alive, std::move(invoked));
  };
  const auto run = [call, end, args = invocation->args, dispose = DisposerFor(call->facts()),
                    mailbox = loop_.mailbox()](std::shared_ptr<Waiter> waiter) {
    if (!call->Begin()) {
      mailbox->Post([end] { end({.kind = Invoked::Kind::kNotStarted}); });
      return;
    }
    call->set_waiter(std::move(waiter));
    Complete<Value>(
        mailbox, [&](const Callback<Value>& ended) { CarryOut(call, args, dispose, ended); },
        [call, end](Result<Value> result) {
          end(call->WithTraces(Ended(*call, std::move(result))));
        });
    call->set_waiter(nullptr);
  };
  try {
    switch (options.execution) {
      case Execution::kThread:
        return threads_.Submit(call->scope(), [run] { run(NewThreadWaiter()); });
      case Execution::kFiber:
        return StartFiber(loop_, run);
      case Execution::kCallback:
        return loop_.Post([run] { run(nullptr); });
    }
  } catch (const std::exception&) {
    // There was no thread or stack to be had.
    loop_.Post([call, end, error = std::current_exception()] { end(Ended(*call, error)); });
  }
}

void Invoker::StartAfterWaiting(const Owned& invocation) {
  if (invocation->call->cancelled()) return Start(invocation);
  invocation->confirm([this, weak = std::weak_ptr(invocation)](bool holds) {
    const Owned alive = weak.lock();
    if (!alive) return;
    if (holds) return Start(alive);
    OnEnded(alive, {.kind = Invoked::Kind::kNotStarted});
  });
}

void Invoker::OnTimer(Invocation& invocation) {
  if (invocation.timeout) {
    invocation.stuck = true;
    if (invocation.done)
      Report(invocation, {.kind = Invoked::Kind::kTimedOut, .error = *invocation.timeout});
    if (!invocation.group.empty()) GiveUpWaiting(groups_.at(invocation.group));
    return;
  }
  CallContext& call = *invocation.call;
  const Millis timeout_ms = call.facts().function->options.timeout_ms;
  // The time that it waited for a thread does not count.
  if (const auto began = call.began()) {
    const Millis left = timeout_ms - std::chrono::ceil<std::chrono::milliseconds>(
                                         std::chrono::steady_clock::now() - *began)
                                         .count();
    if (left > 0) return invocation.timer.value().Start(left);
  }
  const std::string time = std::to_string(timeout_ms) + " ms";
  const bool began = call.Signal();
  const std::string problem =
      began ? " did not end within " + time : " did not start, since no thread was free in " + time;
  const Failure& timeout = invocation.timeout.emplace(
      Failure{.code = code::kCallTimeout, .message = call.function() + problem});
  invocation.timer.value().Start(grace_ms_);
  // An idempotent write may be tried again, but not while this try still runs.
  if (began && call.effect() != Effect::kRead && call.facts().function->options.idempotent) return;
  Report(invocation, {.kind = began ? Invoked::Kind::kTimedOut : Invoked::Kind::kGaveUpWaiting,
                      .error = timeout});
}

// The holder keeps the group until its function has ended, since the calls may share a connection.
void Invoker::GiveUpWaiting(Group& group) {
  const std::string problem = " did not start, since it waits for a call to " +
                              group.holder->call->function() + " that hangs";
  for (const auto& [ticket, waiting] : std::exchange(group.waiting, {})) {
    group.queue.Remove(waiting->call->scope(), ticket);
    Report(*waiting,
           {.kind = Invoked::Kind::kGaveUpWaiting,
            .error = {.code = code::kCallTimeout, .message = waiting->call->function() + problem}});
  }
}

void Invoker::OnEnded(const Owned& invocation, Invoked invoked) {
  started_.erase(invocation);
  // An error that comes of the signal says nothing of how far the function had got.
  if (invocation->timeout && invoked.kind == Invoked::Kind::kThrew)
    invoked = {.kind = Invoked::Kind::kOutcomeUnknown, .error = *invocation->timeout};
  if (invocation->done) invocation->done(std::move(invoked));
  if (invocation->group.empty()) return;
  Group& group = groups_.at(invocation->group);
  group.queue.End(invocation->call->scope());
  const auto next = group.queue.Next(1);
  if (!next) {
    groups_.erase(invocation->group);
    return;
  }
  group.holder = std::move(group.waiting.extract(*next).mapped());
  group.queue.Start(group.holder->call->scope());
  group.queue.Remove(group.holder->call->scope(), *next);
  StartAfterWaiting(group.holder);
}

void Invoker::Report(Invocation& invocation, Invoked invoked) {
  loop_.Post([done = std::exchange(invocation.done, nullptr), invoked = std::move(invoked)] {
    done(invoked);
  });
}

}  // namespace runsdk::internal
