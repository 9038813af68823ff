#include "agent/conversation.h"

#include <algorithm>

#include "base/model/labels.h"
#include "base/os/crypto.h"
#include "base/text/encoding.h"

namespace runsdk::agent {
namespace {

// Each label of a conversation is an item of its own, so that parallel calls cannot lose a label.
constexpr const char* kLabelSpace = "conversation labels";

// Several principals may take part in a conversation, and erasing one of them must not lift its
// labels. So the labels belong to the scope.
Owner OwnerOfLabels(const RunOptions& options) { return {.scope = options.scope}; }

// The keys of items are stored in the clear.
std::string LabelKeyPart(const std::string& id, const std::string& label = "") {
  return internal::ToHex(internal::Digest({"conversation", id, label}).substr(0, 16));
}

}  // namespace

std::string CodeOf(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    return error.code();
  } catch (...) {
    return "";
  }
}

Conversation::Conversation(Runtime& runtime, RunOptions options,
                           std::vector<std::string> earlier_runs, std::string id)
    : runtime_(runtime),
      options_(std::move(options)),
      earlier_runs_(std::move(earlier_runs)),
      id_(runtime.has_store() ? std::move(id) : ""),
      labels_(internal::Union(options_.labels)) {}

std::vector<std::string> Conversation::labels() const {
  const std::scoped_lock lock(mutex_);
  return labels_;
}

void Conversation::AddLabels(const std::vector<std::string>& labels) {
  const std::scoped_lock lock(mutex_);
  labels_ = internal::Union(std::move(labels_), labels);
}

Callback<Outcome> Conversation::KeepingLabels(const Callback<Outcome>& done) {
  return [self = shared_from_this(), done](Result<Outcome> outcome) {
    if (outcome.ok()) self->AddLabels(outcome.value().labels);
    done(std::move(outcome));
  };
}

void Conversation::ReadEarlierRuns(size_t next, const Callback<bool>& done) {
  if (next == earlier_runs_.size() || !runtime_.has_store()) return ReadSavedLabels(done);
  runtime_.Get(earlier_runs_[next], {.scope = options_.scope},
               [self = shared_from_this(), next, done](Result<Outcome> outcome) {
                 if (outcome.ok()) {
                   self->AddLabels(outcome.value().labels);
                 } else if (const std::string why = CodeOf(outcome.error());
                            why != code::kUnknownRun && why != code::kWrongScope) {
                   return done(outcome.error());
                 }
                 self->ReadEarlierRuns(next + 1, done);
               });
}

void Conversation::ReadSavedLabels(const Callback<bool>& done) {
  if (id_.empty()) return done(true);
  const auto keep = [self = shared_from_this(), done](const std::vector<Item>& items) {
    std::vector<std::string> saved;
    saved.reserve(items.size());
    for (const Item& item : items) saved.push_back(item.value.As<std::string>());
    {
      const std::scoped_lock lock(self->mutex_);
      self->labels_ = internal::Union(std::move(self->labels_), saved);
      self->saved_ = internal::Union(std::move(saved));
    }
    done(true);
  };
  runtime_.LoadItems(
      options_.scope,
      {.space = kLabelSpace, .prefix = LabelKeyPart(id_), .owner = OwnerOfLabels(options_)},
      Then<std::vector<Item>>(done, keep));
}

void Conversation::SaveLabels(const Callback<bool>& done) {
  std::vector<ItemChange> changes;
  if (!id_.empty()) {
    const std::scoped_lock lock(mutex_);
    for (const std::string& label : labels_) {
      if (std::ranges::binary_search(saved_, label)) continue;
      changes.push_back({.space = kLabelSpace,
                         .key = LabelKeyPart(id_) + LabelKeyPart(id_, label),
                         .value = label,
                         .owner = OwnerOfLabels(options_)});
    }
  }
  if (changes.empty()) return done(true);
  runtime_.ChangeItems(options_.scope, std::move(changes), done);
}

Watchers Conversation::OrOwn(Watchers watchers) const {
  if (!watchers.on_event) watchers.on_event = options_.on_event;
  if (!watchers.stop.stop_possible()) watchers.stop = options_.stop;
  return watchers;
}

void Conversation::InOrder(const Callback<std::shared_ptr<void>>& next) {
  if (options_.session.empty()) return next(std::shared_ptr<void>());
  runtime_.InOrder(options_.session, {.scope = options_.scope, .principal = options_.principal},
                   next);
}

void Conversation::Reset(const Callback<bool>& done) {
  if (options_.session.empty()) return done(false);
  runtime_.ResetSession(options_.session,
                        {.scope = options_.scope, .principal = options_.principal}, done);
}

void Conversation::Start(std::string source, const ScriptChoices& choices,
                         std::string idempotency_key, Watchers watchers,
                         const Callback<Outcome>& done) {
  if (choices.on_repeat == OnRepeat::kReuse && options_.session.empty()) {
    return done(std::make_exception_ptr(
        Error(code::kInvalidArguments,
              "nothing was run, since this tool remembers no calls that onRepeat could reuse. "
              "Send a script without onRepeat, and without the calls that have taken effect")));
  }
  RunOptions options = options_;
  options.expects_repeats =
      choices.on_repeat == OnRepeat::kReuse && options.on_repeat != OnRepeat::kReuse;
  options.reset_session = choices.reset;
  options.on_repeat = choices.on_repeat.value_or(options.on_repeat);
  options.check = choices.check.value_or(options.check.value_or(true));
  watchers = OrOwn(std::move(watchers));
  options.idempotency_key = std::move(idempotency_key);
  options.on_event = watchers.on_event;
  options.stop = watchers.stop;
  const auto self = shared_from_this();
  const auto run = Then<bool>(done, [self, source = std::move(source), options = std::move(options),
                                     started = std::move(watchers.on_started), done](bool) mutable {
    options.labels = self->labels();
    self->runtime_.Run(std::move(source), std::move(options), self->KeepingLabels(done));
    if (started) started();
  });
  ReadEarlierRuns(0, run);
}

void Conversation::Find(const std::string& run_id, const Callback<RunInfo>& done) {
  if (!runtime_.has_store()) {
    return done(std::make_exception_ptr(
        Error(code::kUnknownRun, "there is no run to resume, since the runtime has no store")));
  }
  runtime_.Describe(run_id, {.scope = options_.scope},
                    Then<RunInfo>(done, [self = shared_from_this(), done](RunInfo run) {
                      if (run.application != self->runtime_.application())
                        throw Error(code::kWrongApplication, "the run is not yours");
                      if (run.principal != self->options_.principal)
                        throw Error(code::kUnknownRun, "the run is not yours");
                      // The run may be from another conversation, and the model will read of it.
                      self->AddLabels(run.outcome.labels);
                      done(std::move(run));
                    }));
}

void Conversation::FindByKey(const std::string& idempotency_key,
                             const Callback<std::optional<RunInfo>>& done) {
  if (idempotency_key.empty()) return done(std::optional<RunInfo>());
  const auto find = [self = shared_from_this(), done](const std::vector<RunSummary>& runs) {
    if (runs.empty()) return done(std::optional<RunInfo>());
    self->Find(runs[0].run_id,
               Then<RunInfo>(done, [done](RunInfo run) { done(std::optional(std::move(run))); }));
  };
  runtime_.Runs({.application = runtime_.application(),
                 .scope = options_.scope,
                 .idempotency_key = idempotency_key},
                Then<std::vector<RunSummary>>(done, find));
}

void Conversation::Resume(const std::string& run_id, std::vector<Decision> decisions,
                          Watchers watchers, const Callback<Outcome>& done) {
  watchers = OrOwn(std::move(watchers));
  // Decisions that were refused must not look as if they had been recorded.
  const bool may_wait = decisions.empty();
  const auto resume_if_lost = [self = shared_from_this(), watchers, done](Outcome outcome) {
    if (outcome.error.code != code::kLeaseLost)
      return self->KeepingLabels(done)(std::move(outcome));
    self->Resume(outcome.run_id, {}, watchers, done);
  };
  runtime_.Resume({.run_id = run_id}, std::move(decisions),
                  {.scope = options_.scope,
                   .context = options_.context,
                   .functions = options_.functions,
                   .allow = options_.allow,
                   .on_event = watchers.on_event,
                   .stop = watchers.stop,
                   .on_stop = options_.on_stop},
                  [&runtime = runtime_, run_id, may_wait, stop = watchers.stop, resume_if_lost,
                   done = KeepingLabels(done)](Result<Outcome> outcome) {
                    if (may_wait && !outcome.ok() && CodeOf(outcome.error()) == code::kRunBusy)
                      return runtime.Watch(run_id, {.stop = stop},
                                           Then<Outcome>(done, resume_if_lost));
                    done(std::move(outcome));
                  });
}

}  // namespace runsdk::agent
