// The methods of Runtime that look after sessions, and Check, which needs a session's variables.

#include "runsdk/runtime.h"
#include "runtime/check/run_check.h"
#include "runtime/core.h"

namespace runsdk {
namespace {

internal::SessionKey KeyOfSession(internal::RuntimeCore& core, std::string name,
                                  SessionOwner owner) {
  return {.application = core.services().options.application,
          .scope = internal::OneLine("scope", std::move(owner.scope)),
          .principal = internal::OneLine("principal", std::move(owner.principal)),
          .name = internal::OneLine("session", std::move(name))};
}

void ResetOrRemove(internal::RuntimeCore& core, std::string name, SessionOwner owner, bool remove,
                   Callback<bool> done) {
  core.Submit(std::move(done), [&](const Callback<bool>& safe) {
    return
        [&sessions = core.sessions(), key = KeyOfSession(core, std::move(name), std::move(owner)),
         remove, safe] { sessions.Reset(key, remove, safe); };
  });
}

}  // namespace

void Runtime::Sessions(SessionQuery query, Callback<std::vector<SessionSummary>> done) {
  core_->Submit(std::move(done), [&](const Callback<std::vector<SessionSummary>>& safe) {
    internal::CheckPageLimit(query.limit);
    return [&sessions = core_->sessions(), query = std::move(query), safe] {
      sessions.List(query, safe);
    };
  });
}

void Runtime::DescribeSession(std::string name, SessionOwner owner, Callback<SessionInfo> done) {
  core_->Submit(std::move(done), [&](const Callback<SessionInfo>& safe) {
    return [&sessions = core_->sessions(),
            key = KeyOfSession(*core_, std::move(name), std::move(owner)),
            safe] { sessions.Describe(key, safe); };
  });
}

void Runtime::ResetSession(std::string name, SessionOwner owner, Callback<bool> done) {
  ResetOrRemove(*core_, std::move(name), std::move(owner), /*remove=*/false, std::move(done));
}

void Runtime::RemoveSession(std::string name, SessionOwner owner, Callback<bool> done) {
  ResetOrRemove(*core_, std::move(name), std::move(owner), /*remove=*/true, std::move(done));
}

void Runtime::InOrder(std::string session, SessionOwner owner,
                      Callback<std::shared_ptr<void>> next) {
  core_->Submit(std::move(next), [&](const Callback<std::shared_ptr<void>>& safe) {
    return [&sessions = core_->sessions(),
            key = KeyOfSession(*core_, std::move(session), std::move(owner)),
            safe] { sessions.InOrder(key, safe); };
  });
}

void Runtime::Check(std::string source, CheckOptions options, Callback<CheckReport> done) {
  core_->Submit(std::move(done), [&](const Callback<CheckReport>& safe) -> internal::Loop::Job {
    internal::Services& services = core_->services();
    internal::AttemptOptions setting = internal::MakeSetting(
        core_->Functions(), {.functions = std::move(options.functions), .allow = options.allow});
    internal::Header header = internal::NewHeader(
        services,
        {.principal = options.principal, .scope = options.scope, .session = options.session},
        *setting.functions);
    internal::SetScript(header, std::move(source), {}, options.globals, setting);
    if (const auto& failure = setting.start_failure) {
      if (failure->code != code::kSyntaxError) throw Error(failure->code, failure->message);
      const Problem problem{.line = failure->line, .column = 1, .message = failure->message};
      return [safe, problem] { safe(CheckReport{.problems = {problem}}); };
    }
    const auto check = [&services, header, functions = setting.functions,
                        safe](Result<internal::MemorySessions::Session> session) {
      if (!session.ok()) return safe(session.error());
      services.checker.Check(
          internal::CheckJobOf(header, functions, session.value().state.get()),
          [safe](internal::CheckResult result) { safe(std::move(result.report)); });
    };
    if (!header.session) return [check] { check(internal::MemorySessions::Session()); };
    return [&sessions = core_->sessions(), key = internal::SessionOf(header), check] {
      sessions.Read(key, check);
    };
  });
}

std::future<std::vector<SessionSummary>> Runtime::Sessions(SessionQuery query) {
  return core_->Promise(this, &Runtime::Sessions, std::move(query));
}

std::future<SessionInfo> Runtime::DescribeSession(std::string name, SessionOwner owner) {
  return core_->Promise(this, &Runtime::DescribeSession, std::move(name), std::move(owner));
}

std::future<bool> Runtime::ResetSession(std::string name, SessionOwner owner) {
  return core_->Promise(this, &Runtime::ResetSession, std::move(name), std::move(owner));
}

std::future<bool> Runtime::RemoveSession(std::string name, SessionOwner owner) {
  return core_->Promise(this, &Runtime::RemoveSession, std::move(name), std::move(owner));
}

std::future<CheckReport> Runtime::Check(std::string source, CheckOptions options) {
  return core_->Promise(this, &Runtime::Check, std::move(source), std::move(options));
}

}  // namespace runsdk
