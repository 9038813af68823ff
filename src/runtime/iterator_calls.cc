#include "runtime/iterator_calls.h"

#include <algorithm>

#include "base/model/arguments.h"
#include "base/model/labels.h"

namespace runsdk::internal {
namespace {

// The call that started the iterator which another call continues.
struct IteratorStart {
  IteratorStart(const Ledger& ledger, uint32_t call)
      : index(ledger.calls()[call].made.continues.value()),
        state(ledger.calls()[index]),
        key(IdempotencyKey(ledger.header(), index, state.Wanted())) {}

  uint32_t index;
  const CallState& state;
  std::string key;
};

}  // namespace

Assessment AssessmentToClose(const CallState& call, const HostFunction& function) {
  return {.args = call.args,
          .version = VersionOf(function),
          .effect = Effect::kRead,
          .judgment = {.kind = Verdict::Kind::kAllow},
          .continues = Authority()};
}

void IteratorCalls::PrepareAssessment(const Ledger& ledger, uint32_t call,
                                      const std::string& policy, CallFacts& facts,
                                      CallAssessor::Job& job) {
  const IteratorStart start(ledger, call);
  const auto& approval = start.state.history.approval;
  job.continues = approval ? approval->authority : Authority();
  job.deciders = Union(std::move(job.deciders), NamesOf(job.continues->deciders));
  const OpenIterators::Entry* open = open_.Find(start.key, start.state.iterator.items);
  job.is_judged = open != nullptr && open->policy == policy;
  unchecked_.erase(call);
  if (job.is_judged) unchecked_.insert(call);
  facts.edited = !start.state.edits.empty();
  facts.checked = start.state.args;
  facts.effect = start.state.effect;
  // The labels of its own items must not make a rule stop the iterator halfway.
  std::erase_if(facts.labels,
                [&](const LabelOrigin& origin) { return origin.call >= start.index; });
}

void IteratorCalls::CloseIfRefused(const Ledger& ledger, uint32_t call,
                                   const Assessment& assessment) {
  if (!ledger.calls()[call].made.continues) return;
  if (!assessment.failure && !assessment.judgment.denies() && assessment.barred.empty()) return;
  const IteratorStart start(ledger, call);
  open_.Take(start.key, start.state.iterator.items);
}

std::shared_ptr<CallContext> IteratorCalls::ContextFor(Loop& loop, const Ledger& ledger,
                                                       const AuthorizedCall& call,
                                                       CallFacts facts) {
  const CallState& state = ledger.calls()[call.index()];
  if (!state.made.continues)
    return std::make_shared<CallContext>(loop, std::move(facts), state.answers);
  const IteratorStart start(ledger, call.index());
  OpenIterators::Entry entry = open_.Take(start.key, start.state.iterator.items);
  std::shared_ptr<Iteration> open = std::move(entry.iteration);
  IteratorStep step{.closes = state.made.closes.has_value(),
                    .key = start.key,
                    .needs_check = unchecked_.erase(call.index()) > 0};
  const auto& approval = start.state.history.approval;
  step.may_restart = !open && !step.closes && start.state.effect == Effect::kRead &&
                     state.effect == Effect::kRead && call.args() == start.state.args &&
                     (!approval || approval->version == VersionOf(*facts.function));
  // A function that starts again asks its earlier questions again.
  std::vector<Answered> answers = std::move(entry.answers);
  if (step.may_restart) {
    for (const uint32_t index : start.state.iterator.batches) {
      const CallState& batch = ledger.calls()[index];
      step.earlier.push_back(batch.value);
      answers.insert(answers.end(), batch.answers.begin(), batch.answers.end());
    }
  }
  answers.insert(answers.end(), state.answers.begin(), state.answers.end());
  facts.iterator = std::move(step);
  auto context = std::make_shared<CallContext>(loop, std::move(facts), std::move(answers));
  context->SetIteration(std::move(open));
  return context;
}

void IteratorCalls::KeepOpen(CallContext& context, const Invoked& invoked,
                             const std::string& policy) {
  const bool has_batch = invoked.kind == Invoked::Kind::kReturned && invoked.more == true;
  // A generator keeps its signal, and would go on as if it were still told to stop.
  if (context.cancelled() && context.began()) return;
  // A step that never began, as when its run was interrupted, still has the iterator untouched.
  if (!has_batch && invoked.kind != Invoked::Kind::kNotStarted) return;
  std::shared_ptr<Iteration> iteration = context.TakeIteration();
  if (!iteration) return;
  const bool reads = context.effect() == Effect::kRead;
  open_.Add({.key = context.idempotency_key(),
             .iteration = std::move(iteration),
             .reads = reads,
             .policy = policy,
             .answers = reads ? context.TakeUnusedAnswers() : std::vector<Answered>()});
}

}  // namespace runsdk::internal
