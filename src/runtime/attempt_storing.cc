// How an attempt uses the store: its appends, and what its functions read.

#include <utility>

#include "runtime/attempt.h"
#include "runtime/secret_values.h"
#include "store/items.h"

namespace runsdk::internal {
namespace {

using Appended = StoredAppends::Appended;

Failure RunOutdated() {
  return {.code = code::kRunOutdated,
          .message =
              "another run has changed data that this run had read. Nothing of this run has taken "
              "effect, so start it again"};
}

}  // namespace

void Attempt::Save(Append append) {
  for (Attachment& attachment : append.attachments) {
    // The calls of a preview are gone once its plan is made.
    std::optional<Preconditions>& preconditions = attachment.preconditions;
    if (preconditions && preconditions->call < ledger().calls().size())
      preconditions->other_names = CallerOfCall(preconditions->call).other_names;
  }
  if (quick_) return SaveQuickRun(std::move(append));
  services_.ShareStore(
      services_.stored().appends.Commit(lease_.value(), std::move(append)),
      Bind([since = Histogram::Clock::now()](Attempt& self, Result<Appended> result) {
        self.services_.meter.appends.AddSince(since);
        if (!result.ok()) ++self.services_.meter.counts.store_failures;
        const Millis now = self.services_.Now();
        if (!result.ok()) return self.machine_.OnAppendFailed(StoreFailure(result.error()), now);
        if (!result.value().refused.empty())
          return self.machine_.OnAppendRefused(result.value().refused, now);
        self.machine_.OnAppended(result.value().inbox, result.value().released, now);
      }));
}

void Attempt::SaveQuickRun(Append append) {
  using enum QuickRun::Step::Kind;
  const bool releases = append.release;
  QuickRun::Step step =
      quick_.value().Take(std::move(append), journal(), earlier_runs_ == 0, services_.Now());
  if (step.kind == kStore) return StoreQuickRun(std::move(step.whole));
  services_.loop.Post(Bind([step = std::move(step), releases](Attempt& self) {
    if (step.kind == kStartAgain) return self.Abandon({.status = Status::kRunning});
    const Millis now = self.services_.Now();
    if (step.kind == kRefuse) return self.machine_.OnAppendRefused(step.refused, now);
    self.machine_.OnAppended({}, releases, now);
  }));
}

void Attempt::StoreQuickRun(Append whole) {
  options_.quick.value().on_storing();
  StoredRuns& runs = services_.stored().runs;
  const Lease lease = runs.FirstLease(ledger());
  const auto stored = [lease, since = Histogram::Clock::now()](Attempt& self,
                                                               Result<Appended> result) {
    self.services_.meter.appends.AddSince(since);
    if (!result.ok()) {
      ++self.services_.meter.counts.store_failures;
      return self.Abandon(PerhapsStored(self.ledger().header(), result.error()));
    }
    if (result.value().is_outdated)
      return self.Abandon({.status = Status::kFailed, .error = RunOutdated()});
    if (const auto& refused = result.value().refused; !refused.empty()) {
      // An ordinary run meets any other refusal at the call that it concerns.
      if (!IsConflict(refused)) return self.Abandon({.status = Status::kRunning});
      return self.Abandon({.status = Status::kFailed, .error = RunOutdated()});
    }
    self.lease_ = lease;
    const std::vector<Event> events = std::move(self.quick_.value().events());
    self.quick_.reset();
    for (const Event& event : events) self.Notify(event);
    self.machine_.OnAppended(result.value().inbox, result.value().released, self.services_.Now());
  };
  services_.ShareStore(services_.stored().appends.Create(lease, std::move(whole), first_controls_),
                       Bind(stored));
}

bool Attempt::StartOver(uint32_t call) {
  if (!done_) return false;
  if (quick_ && !quick_->is_storing()) {
    Abandon({.status = Status::kFailed, .error = RunOutdated()});
    return true;
  }
  AdvanceSoon();
  return machine_.FailIfWithoutEffect(RunOutdated(), call, services_.Now());
}

// A function that has loaded the change of another call of its run must also get that call's notes.
void Attempt::ReadNotes(const std::string& prefix, size_t limit, Callback<Notes> done) {
  if (!done_ || !machine_.committing()) return done(ledger().NotesFrom(prefix, limit));
  after_commits_.emplace_back(
      [this, prefix, limit, done = std::move(done)] { ReadNotes(prefix, limit, done); });
}

void Attempt::Load(const ItemQuery& query, Callback<std::vector<Item>> done) {
  const auto unstored = quick_ && !quick_->items()->empty() ? quick_->items() : nullptr;
  const Millis now = services_.Now();
  if (unstored && unstored->Answers(query)) return done(unstored->Over({}, query, now));
  services_.UseStore<std::vector<Item>>(
      scope_,
      [scope = scope_, query, unstored, now](Stored& stored) {
        std::vector<Item> items = LoadItems(
            stored.vault, scope, unstored ? unstored->Widened(query) : query, /*claims=*/true);
        return unstored ? unstored->Over(std::move(items), query, now) : items;
      },
      std::move(done));
}

void Attempt::Secret(const std::string& name, const std::optional<Owner>& owner,
                     Callback<Value> done) {
  ReadSecret(services_, scope_, name, owner, std::move(done));
}

}  // namespace runsdk::internal
