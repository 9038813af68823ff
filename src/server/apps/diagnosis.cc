#include "server/apps/diagnosis.h"

#include "server/apps/descriptions.h"
#include "server/apps/test_relay.h"
#include "server/auth/hashes.h"
#include "server/shapes.h"

namespace runsdk::server {
namespace {

// An agent might otherwise try to repair code that works in the server.
Value WithNoteOnStandIn(const Value& shown) {
  if (TextIn(shown, "state") == "answered" && shown["error"].is_undefined()) return shown;
  auto members = shown.As<std::map<std::string, Value>>();
  const std::string note = TextIn(shown, "note");
  members["note"] = note + (note.empty() ? "" : " ") +
                    "No `runsdk serve` is running, so of the functions and URLs in app.json, the "
                    "app had only those that this command was given.";
  return members;
}

}  // namespace

Value AppDiagnosis::ReadLog(Call& call, const LogParams& params) {
  const LogQuery query{.errors = params.errors.value_or(false),
                       .version = params.version,
                       .limit = params.limit.value_or(30)};
  if (query.limit < 1 || query.limit > 1000)
    throw ScriptError(code::kInvalidArguments, "apps.logs: limit is from 1 to 1000");
  const App app = apps_.Require(OwnerOf(call), params.app);
  if (host_ != nullptr) host_->log().Flush();
  const std::vector<AppLogEntry> entries = StoredLog(runtime_, app.owner, app.id).Read(query);
  for (const AppLogEntry& entry : entries) {
    for (const std::string& label : entry.labels) call.AddLabel(label);
  }
  return ShapeOf(entries);
}

Value AppDiagnosis::Test(Call& call, const TestParams& params) {
  const App app = apps_.Require(OwnerOf(call), params.app);
  const TestRequest request =
      TestRequest::Of(app, params, HashOf(call.idempotency_key()).substr(0, 32), call.labels());
  std::optional<TestResult> result;
  if (host_ == nullptr) result = RelayTestRequest(runtime_, app.owner, request, call.stop_token());
  if (!result) {
    AppHost& host = host_ != nullptr ? *host_ : stand_in_();
    result =
        call.Await([&](const Callback<Value>& done) {
              SendTestRequest(host, request, [done](const TestResult& one) { done(Value(one)); });
            })
            .As<TestResult>();
    if (host_ == nullptr && !result->is_unfinished)
      result->shown = WithNoteOnStandIn(result->shown);
    // A command may exit next. The run has taken effect even if its log cannot be stored yet.
    Result<bool>::Of([&] { return host.log().Flush(), true; });
  }
  if (result->is_unfinished) throw OutcomeUnknown("the run of the app was cut off");
  for (const std::string& label : result->labels) call.AddLabel(label);
  return result->shown;
}

void AppDiagnosis::AddTo(FunctionSet& functions) {
  functions.Add("apps.logs", {.description = kAboutLogs, .effect = Effect::kRead},
                [this](Call& call, const LogParams& params) { return ReadLog(call, params); });
  // A second try has the same key, and so joins the run of the first.
  functions.Add("apps.request", {.description = kAboutRequest, .idempotent = true},
                [this](Call& call, const TestParams& params) { return Test(call, params); });
}

}  // namespace runsdk::server
