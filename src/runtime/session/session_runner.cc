#include "runtime/session/session_runner.h"

#include <algorithm>
#include <utility>

#include "base/text/utf8.h"

namespace runsdk::internal {
namespace {

constexpr Millis kLongestSessionPollMs = 200;

Outcome Unstarted(Failure failure) {
  return {.status = Status::kFailed, .error = std::move(failure)};
}

std::exception_ptr ClosedWhileWaiting() {
  return std::make_exception_ptr(Error(code::kRuntimeClosed, "the runtime was closed"));
}

std::optional<Failure> CheckRoomForWrites(const SessionState& state) {
  if (state.writes.size() <= kMaxRememberedWrites) return std::nullopt;
  return Failure{.code = code::kSizeLimit,
                 .message = "the session remembers more than " +
                            std::to_string(kMaxRememberedWrites) +
                            " writes of scripts that did not complete, so it runs no more scripts"};
}

}  // namespace

Failure SessionRunner::WhyAbandoned(const AttemptOptions& setting) const {
  const char* stopped = setting.on_stop == OnStop::kCancel ? code::kCancelled : code::kInterrupted;
  return {.code = closing_ ? code::kRuntimeClosed : stopped,
          .message = std::string(closing_ ? "the runtime was closed" : "the run was stopped") +
                     " while it waited for another script of its session, so nothing was done"};
}

void SessionRunner::InTurn(const SessionKey& key, const AttemptOptions& setting, Outcome unstarted,
                           Callback<Outcome> done, std::function<void(Callback<Outcome>)> start) {
  if (queue_.is_busy(key) && queue_.waiting() >= services_.options.pool.max_queued) {
    unstarted.error = runner_.Overloaded(unstarted.run_id).error;
    return done(std::move(unstarted));
  }
  const auto abandon = [this, setting = AttemptOptions{.on_stop = setting.on_stop},
                        unstarted = std::move(unstarted), done]() mutable {
    unstarted.error = WhyAbandoned(setting);
    unstarted.error.resumable = !unstarted.continuation.empty();
    done(std::move(unstarted));
  };
  const auto begin = [start = std::move(start),
                      done = std::move(done)](std::function<void()> end_turn) {
    start([end_turn = std::move(end_turn), done](Result<Outcome> outcome) {
      end_turn();
      done(std::move(outcome));
    });
  };
  queue_.Add(key, {.start = begin, .abandon = abandon, .stop = setting.stop});
}

void SessionRunner::Run(Header header, std::string idempotency_key, AttemptOptions setting,
                        Callback<Outcome> done) {
  const auto script = std::make_shared<NewScript>(std::move(header), std::move(idempotency_key),
                                                  std::move(setting), nullptr);
  InTurn(SessionOf(script->header), script->setting, Unstarted({}), std::move(done),
         [this, script](Callback<Outcome> ended) {
           script->done = std::move(ended);
           if (services_.has_store()) return StartInStore(script);
           StartInMemory(*script);
         });
}

void SessionRunner::StartInMemory(NewScript& script) {
  Header& header = script.header;
  if (runner_.Refuses(header.scope)) return script.done(runner_.Overloaded(""));
  header.started_at = services_.Now();
  auto [state, chain, id] = services_.sessions.Open(SessionOf(header), header.started_at);
  if (auto failure = CheckRoomForWrites(*state)) return script.done(Unstarted(*failure));
  state->Begin(header);
  runner_.Run({.journal = Journal(std::move(header), services_.can_pause()),
               .session = std::move(state),
               .earlier = std::move(chain)},
              std::move(script.setting), std::move(script.done));
}

void SessionRunner::StartInStore(const std::shared_ptr<NewScript>& script) {
  const SessionKey key = SessionOf(script->header);
  const bool reuses = script->header.session.value().on_repeat == OnRepeat::kReuse;
  services_.UseStore<StoredSessions::Seen>(
      key.scope,
      [key, reuses](Stored& stored) {
        StoredSessions::Seen seen = stored.sessions.Load(key, StoredSessions::Use::kRun);
        if (reuses && !seen.busy) stored.sessions.LoadResults(*seen.state);
        return seen;
      },
      [this, script](Result<StoredSessions::Seen> seen) {
        if (!seen.ok()) return script->done(seen.error());
        OnLoaded(script, std::move(seen.value()));
      });
}

void SessionRunner::OnLoaded(const std::shared_ptr<NewScript>& script, StoredSessions::Seen seen) {
  const auto try_again = [this, script] {
    if (closing_ || script->setting.stop.stop_requested())
      return script->done(Unstarted(WhyAbandoned(script->setting)));
    runner_.Later(script->patience_ms, [this, script] { StartInStore(script); });
    script->patience_ms = std::min(2 * script->patience_ms, kLongestSessionPollMs);
  };
  if (seen.busy) return try_again();
  if (auto failure = CheckRoomForWrites(*seen.state)) return script->done(Unstarted(*failure));
  Header header = script->header;
  header.started_at = services_.Now();
  seen.state->ExpireIfIdle(services_.options.session_limits, header.started_at);
  seen.state->Begin(header);
  runner_.Store(Journal(std::move(header), true), script->idempotency_key, script->setting,
                script->done, {.session = std::move(seen), .on_stale = try_again});
}

void SessionRunner::ResumeHeld(Held held, std::string continuation, const AttemptOptions& setting,
                               Callback<Outcome> done) {
  const SessionKey key = SessionOf(held.journal.ledger().header());
  Outcome unstarted{.status = Status::kFailed,
                    .run_id = held.journal.ledger().header().run_id,
                    .continuation = continuation};
  InTurn(key, setting, std::move(unstarted), std::move(done),
         [this, key, held = std::make_shared<Held>(std::move(held)),
          continuation = std::move(continuation), setting](Callback<Outcome> ended) {
           if (held->journal.ledger().forked_from().empty())
             held->session = services_.sessions.Find(key).state;
           runner_.ResumeHeld(std::move(*held), continuation, setting, std::move(ended));
         });
}

void SessionRunner::Read(const SessionKey& key, const Callback<MemorySessions::Session>& done) {
  using Session = MemorySessions::Session;
  const auto expire = [this, done](Result<Session> session) {
    if (session.ok() && session.value().state)
      session.value().state->ExpireIfIdle(services_.options.session_limits, services_.Now());
    done(std::move(session));
  };
  if (!services_.has_store()) {
    Session session = services_.sessions.Find(key);
    if (session.state) session.state = std::make_shared<SessionState>(*session.state);
    return expire(std::move(session));
  }
  const auto load = [key](Stored& stored) {
    const StoredSessions::Seen seen = stored.sessions.Load(key, StoredSessions::Use::kRead);
    return seen.stamp ? Session{.state = seen.state, .id = seen.id} : Session();
  };
  services_.UseStore<Session>(key.scope, load, expire);
}

// The variables are measured by a run that follows the session's chain, runs no script, and is not
// stored. Having no session state, that run changes nothing.
void SessionRunner::Describe(const SessionKey& key, const Callback<SessionInfo>& done) {
  Read(key, [this, key, done](Result<MemorySessions::Session> read) {
    if (!read.ok()) return done(read.error());
    auto& [state, chain, id] = read.value();
    if (!state) {
      return done(std::make_exception_ptr(Error(
          code::kUnknownSession,
          "there is no session \"" + Excerpt(key.name, 100) + "\" for this scope and principal")));
    }
    SessionInfo info{.id = id,
                     .name = key.name,
                     .scope = key.scope,
                     .principal = key.principal,
                     .scripts = state->scripts,
                     .used_at = ToTime(state->used_at),
                     .last_run_id = state->chain.run_id,
                     .bytes = state->chain.bytes,
                     .labels = state->labels};
    for (const RememberedWrite& write : state->writes) {
      if (!write.used) info.writes.push_back(static_cast<const SessionWrite&>(write));
    }
    if (info.last_run_id.empty()) return done(std::move(info));

    const auto none = std::make_shared<const FunctionSet>();
    Header header = NewHeader(services_, {.principal = key.principal, .scope = key.scope}, *none);
    header.purpose = Purpose::kDescribe;
    header.limits = kDefaultLimits;
    header.session = {.name = key.name, .script = state->scripts + 1, .follows = state->chain};
    runner_.Run({.journal = Journal(std::move(header), false), .earlier = std::move(chain)},
                MakeSetting(none, {}), [info, done](Result<Outcome> result) mutable {
                  done(Result<SessionInfo>::Of([&] {
                    Outcome& outcome = result.value();
                    // The next script will find no variables either.
                    if (outcome.error.code == code::kSessionLost) return info;
                    if (!outcome.completed())
                      throw Error(outcome.error.code, outcome.error.message);
                    info.variables = std::move(outcome.session.value().variables);
                    return info;
                  }));
                });
  });
}

void SessionRunner::List(const SessionQuery& query,
                         const Callback<std::vector<SessionSummary>>& done) {
  if (!services_.has_store())
    return done(services_.sessions.List(services_.options.application, query));
  services_.UseStore<std::vector<SessionSummary>>(
      query.scope.value_or(""),
      [query, application = services_.options.application](Stored& stored) {
        return stored.sessions.List(application, query);
      },
      done);
}

void SessionRunner::Reset(const SessionKey& key, bool remove, const Callback<bool>& done) {
  const auto start = [this, key, remove, done](const std::function<void()>& end_turn) {
    const auto ended = [end_turn, done](Result<bool> existed) {
      end_turn();
      done(std::move(existed));
    };
    if (!services_.has_store())
      return ended(remove ? services_.sessions.Remove(key) : services_.sessions.Reset(key));
    services_.UseStore<bool>(
        key.scope,
        [key, remove](Stored& stored) {
          return remove ? stored.sessions.Remove(key) : stored.sessions.Reset(key);
        },
        ended);
  };
  queue_.Add(key, {.start = start, .abandon = [done] { done(ClosedWhileWaiting()); }});
}

void SessionRunner::InOrder(const SessionKey& key, const Callback<std::shared_ptr<void>>& next) {
  const auto start = [mailbox = services_.loop.mailbox(), next](std::function<void()> end_turn) {
    next(std::shared_ptr<void>(
        nullptr, [mailbox, end_turn = std::move(end_turn)](void*) { mailbox->Post(end_turn); }));
  };
  callers_.Add(key, {.start = start, .abandon = [next] { next(ClosedWhileWaiting()); }});
}

void SessionRunner::Close() {
  closing_ = true;
  queue_.Close();
  callers_.Close();
}

}  // namespace runsdk::internal
