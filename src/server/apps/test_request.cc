#include "server/apps/test_request.h"

#include <algorithm>
#include <span>

#include "server/apps/response.h"

namespace runsdk::server {
namespace {

constexpr size_t kMaxTestBodyBytes = size_t{1} << 20;

[[noreturn]] void RefuseTest(const std::string& message) {
  throw ScriptError(code::kInvalidArguments, "apps.request: " + message);
}

Bytes BytesOfText(std::string_view text) {
  const auto bytes = std::as_bytes(std::span(text));
  return {bytes.begin(), bytes.end()};
}

void CheckTestTarget(const App& app, const std::string& target) {
  const std::string path = target.substr(0, target.find('?'));
  // The app's own parser would take these for another path.
  const auto is_odd = [](unsigned char c) { return c < ' ' || c == '\\' || c == '#'; };
  auto decoded = Result<std::string>::Of([&] { return DecodePath(path) + "/"; });
  if (target.size() > 8192 || std::ranges::any_of(target, is_odd) || !decoded.ok() ||
      decoded.value().find("/../") != std::string::npos || target.ends_with(' '))
    RefuseTest(Quoted(target) + " is not a plain path with a query");
  if (path.starts_with("/api/")) return;
  std::vector<std::string> entrances;
  if (app.manifest.schedules) {
    for (const auto& [name, schedule] : *app.manifest.schedules)
      entrances.push_back("/schedules/" + name);
  }
  for (const std::string& name : app.manifest.webhooks.value_or(std::vector<std::string>()))
    entrances.push_back("/webhooks/" + name);
  if (std::ranges::count(entrances, target) > 0) return;
  std::string known = "paths under /api/";
  for (const std::string& entrance : entrances) known += ", " + entrance;
  RefuseTest(Quoted(target) + " does not reach the server module, which gets only " + known +
             ". Schedules and webhooks must be in app.json, and pages run only in a browser");
}

void SetTestBody(TestRequest& request, const Value& body) {
  if (body.kind() <= Value::Kind::kNull) return;
  if (request.method == "GET" || request.method == "HEAD")
    RefuseTest("a " + request.method + " request has no body");
  if (body.kind() == Value::Kind::kBytes) {
    request.body = body.As<Bytes>();
  } else if (body.kind() == Value::Kind::kBlob) {
    Blob blob = body.As<Blob>();
    request.body = std::move(blob.bytes);
    if (!blob.type.empty()) request.headers.emplace("content-type", blob.type);
  } else if (body.kind() == Value::Kind::kString) {
    request.body = BytesOfText(body.As<std::string>());
    request.headers.emplace("content-type", "text/plain;charset=UTF-8");
  } else {
    request.body = BytesOfText(PlainJson(body));
    request.headers.emplace("content-type", "application/json");
  }
  if (request.body.size() > kMaxTestBodyBytes) RefuseTest("a body may have at most 1 MiB");
}

// An entry without what the result says once for all of them.
Value ShownInTest(const AppLogEntry& entry) {
  ValueWriter out;
  out.BeginObject();
  entry.ToValue().ForEachMember([&](std::string_view key, const Value& member) {
    const bool is_common = key == "time" || key == "version" || key == "source" ||
                           key == "request" || key == "runId" || (key == "level" && entry.code);
    if (!is_common) out.Member(key, member);
  });
  return out.EndObject().Finish();
}

void WriteTestResponse(ValueWriter& out, Reply response) {
  out.Member("state", "answered")
      .Member("status", response.status)
      .Member("headers", response.headers);
  if (response.body.size() > kMaxTestBodyBytes) {
    out.Member("note", "The body has " + std::to_string(response.body.size()) +
                           " bytes. This is its first MiB.");
    response.body.resize(kMaxTestBodyBytes);
  }
  // Decoding drops a byte order mark, such as that of a CSV file for Excel.
  const std::string marked = "\xEF\xBB\xBF" + response.body;
  const bool is_text = DecodeText(marked) == response.body;
  out.Member("body", is_text ? Value(response.body) : Value(BytesOfText(response.body)));
}

void WriteTestPause(ValueWriter& out, const Outcome& outcome) {
  std::string note = "The run is waiting for a timer.";
  if (!outcome.requests.empty())
    note = "The run is waiting for the app's owner to decide in the inbox: " +
           outcome.requests[0].summary + ". You cannot decide that, so tell them.";
  out.Member("state", "paused")
      .Member("note", note +
                          " `runsdk serve` then finishes the run, and apps.logs shows its output "
                          "and errors. To send the request again would start a second run.");
}

TestResult TestResultOf(const LoggedRequest& request, Result<Outcome> result) {
  const Outcome outcome = result.ok() ? result.value() : Outcome{.status = Status::kFailed};
  const std::vector<AppLogEntry> entries =
      result.ok() ? EntriesOf(request, outcome) : EntriesOf(request, result.error());
  if (result.ok() ? outcome.failed() && !HasGivenUp(outcome) : entries.empty())
    return {.is_unfinished = true};
  ValueWriter out;
  out.BeginObject();
  if (outcome.paused()) {
    WriteTestPause(out, outcome);
  } else if (auto response = outcome.completed() ? ResponseIn(outcome) : std::nullopt) {
    WriteTestResponse(out, std::move(*response));
  } else {
    out.Member("state", "failed").Member("status", 500);
  }
  std::vector<Value> logs;
  for (const AppLogEntry& entry : entries) {
    if (!entry.code) logs.push_back(ShownInTest(entry));
    if (entry.code && entry.level == LogLevel::kError) out.Member("error", ShownInTest(entry));
  }
  out.Member("logs", logs).Member("version", request.version);
  if (!outcome.run_id.empty()) out.Member("runId", outcome.run_id);
  return {.shown = out.EndObject().Finish(), .labels = DataLabels(outcome.labels)};
}

}  // namespace

TestRequest TestRequest::Of(const App& app, const TestParams& params, const std::string& key,
                            const std::vector<std::string>& labels) {
  CheckTestTarget(app, params.path);
  const bool is_of_page = params.path.starts_with("/api/");
  const bool has_body = params.body.kind() > Value::Kind::kNull;
  TestRequest request{.app_id = app.id,
                      .key = key,
                      .method = params.method.value_or(is_of_page && !has_body ? "GET" : "POST"),
                      .target = params.path,
                      .labels = DataLabels(labels)};
  for (char& c : request.method) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  if (request.method.empty() || request.method.size() > 20 ||
      !std::ranges::all_of(request.method, [](char c) { return c >= 'A' && c <= 'Z'; }))
    RefuseTest(Quoted(request.method) + " is not a method");
  if (!is_of_page && request.method != "POST") RefuseTest("schedules and webhooks come as POST");
  for (const auto& [name, value] : params.headers.value_or(Headers()))
    request.headers[LowerCase(name)] = value;
  if (params.path.starts_with("/webhooks/")) request.headers.emplace("webhook-id", "test_" + key);
  const bool needs_time = params.path.starts_with("/schedules/") && !has_body;
  SetTestBody(request,
              needs_time ? Value::Object({{"time", FormatTime(WallTime())}}) : params.body);
  request.headers = HeadersForApp(request.headers);
  return request;
}

void SendTestRequest(AppHost& host, const TestRequest& request,
                     const std::function<void(TestResult)>& done) {
  LoggedRequest logged = LoggedRequest::Of(request.method, request.target, /*is_test=*/true);
  try {
    const std::optional<App> app = host.apps().FindById(request.app_id);
    if (!app) throw NotFound("the app has been removed");
    logged.version = app->version;
    if (host.IsStopped(*app)) throw Forbidden("the access of this app's owner is revoked");
    logged.files = host.FilesOf(*app);
    host.Serve(*app,
               {.method = request.method,
                .target = request.target,
                .headers = request.headers,
                .body = BytesOf(request.body),
                .key = "test " + request.key,
                .labels = request.labels,
                .is_test = true},
               [logged, done](Result<Outcome> outcome) {
                 done(TestResultOf(logged, std::move(outcome)));
               });
  } catch (const std::exception&) {
    done(TestResultOf(logged, std::current_exception()));
  }
}

}  // namespace runsdk::server
