#include "hostfns/invoker.h"

#include <utility>

#include "base/completion.h"
#include "base/limits.h"
#include "base/utf8.h"
#include "hostfns/declarations.h"

namespace runsdk::internal {
namespace {

constexpr size_t kMaxMessageBytes = 4096;

std::variant<Value, Failure> Checked(const CallContext& call, Result<Value> result) {
  try {
    const Value& args = result.value();
    if (args == call.facts().made.args) return args;
    if (!args.text().starts_with('['))
      throw std::logic_error("a check must give a list of arguments");
    ResolvedLimits limits = call.limits();
    ++limits.value_depth;
    if (auto failure = CheckFits(args, limits, "the list of checked arguments")) return *failure;
    return args;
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
  offload_.Run(call->facts().made.args, [call, done, mailbox = loop_.mailbox()] {
    const auto start = [&](const Callback<Checking>& finish) {
      // On the thread of the check, since its output must be measured too.
      const auto checked = [call, finish](Result<Value> result) {
        finish(Checked(*call, std::move(result)));
      };
      const CallFacts& facts = call->facts();
      facts.function->check ? facts.function->check(*call, facts.made.args, checked)
                            : checked(facts.made.args);
    };
    Complete<Checking>(mailbox, start, [call, done](Result<Checking> result) {
      done(result.ok() ? std::move(result.value()) : Checked(*call, result.error()));
    });
  });
}

void Invoker::Invoke(const std::shared_ptr<CallContext>& call, const AuthorizedCall& authorized,
                     const std::function<void(Invoked)>& done) {
  const FunctionOptions& options = call->facts().function->options;
  if (options.group.empty()) return Start(call, authorized.args(), done);
  const std::string group = (options.group_per_run ? call->run_id() : "") + " " + options.group;
  const auto then_next = [groups = groups_, group, done](Invoked invoked) {
    done(std::move(invoked));
    auto& line = groups->at(group);
    line.pop_front();
    line.empty() ? static_cast<void>(groups->erase(group)) : line.front()();
  };
  auto& line = (*groups_)[group];
  line.emplace_back(
      [this, call, args = authorized.args(), then_next] { Start(call, args, then_next); });
  if (line.size() == 1) line.front()();
}

void Invoker::Start(const std::shared_ptr<CallContext>& call, const Value& args,
                    const std::function<void(Invoked)>& done) {
  const auto run = [call, done, args, mailbox = loop_.mailbox()](std::shared_ptr<Waiter> waiter) {
    if (call->cancelled()) {
      mailbox->Post([done] { done({.kind = Invoked::Kind::kNotStarted}); });
      return;
    }
    call->set_waiter(std::move(waiter));
    Complete<Value>(
        mailbox,
        [&](const Callback<Value>& ended) { call->facts().function->run(*call, args, ended); },
        [call, done](Result<Value> result) {
          done(call->WithTraces(Ended(*call, std::move(result))));
        });
    call->set_waiter(nullptr);
  };
  try {
    switch (call->facts().function->options.execution) {
      case Execution::kThread:
        return threads_.Submit([run] { run(NewThreadWaiter()); });
      case Execution::kFiber:
        return StartFiber(loop_, run);
      case Execution::kCallback:
        return loop_.Post([run] { run(nullptr); });
    }
  } catch (const std::exception&) {
    // There was no thread or stack to be had.
    loop_.Post([call, done, error = std::current_exception()] { done(Ended(*call, error)); });
  }
}

}  // namespace runsdk::internal
