#include "server/apps/host.h"

#include <algorithm>
#include <set>

#include "server/apps/storage.h"

namespace runsdk::server {
namespace {

constexpr size_t kMaxCachedVersions = 512;
constexpr size_t kLargeBodyBytes = size_t{2} << 20;
constexpr size_t kMaxCachedBytes = size_t{64} << 20;

// The server's own, for no more than the URLs that were granted.
HostFunction Narrowed(HostFunction fetch, const std::vector<std::string>& urls) {
  HttpOptions granted;
  for (const std::string& url : urls)
    granted.endpoints.push_back({.url = url, .writes = Verdict::Kind::kAllow});
  const Rule first = Http(granted).all().at("fetch")->options.approval;
  fetch.options.approval =
      Rule::Async([first, second = fetch.options.approval](const CallInfo& call, const Value& args,
                                                           const Callback<Verdict>& done) {
        first.judge()(call, args, [&](Result<Verdict> verdict) {
          verdict.ok() && verdict.value().kind == Verdict::Kind::kAllow
              ? second.judge()(call, args, done)
              : done(std::move(verdict));
        });
      });
  return fetch;
}

// A run is refused if its policy names a function that the run lacks. So it has this in its place.
HostFunction Withheld(HostFunction function) {
  function.options.approval =
      Verdict{.kind = Verdict::Kind::kDeny, .reason = "this app may not call it"};
  function.check = nullptr;
  function.effect_of = nullptr;
  function.run = [](Call&, const Value&, const Callback<Value>&) {
    throw ScriptError(code::kPolicyDenied, "this app may not call it");
  };
  return function;
}

Value InputOf(const AppRequest& request) {
  ValueWriter out;
  out.BeginObject()
      .Member("url", "http://app" + request.target)
      .Member("method", request.method)
      .Member("headers", request.headers);
  if (!request.body.empty() && request.method != "GET" && request.method != "HEAD") {
    // Text spares the task a decoder, but escapes can make it six times as long.
    if (request.body.size() <= kLargeBodyBytes && request.headers.contains("content-type") &&
        DecodeText(request.body) == request.body) {
      out.Key("body").String(request.body);
    } else {
      out.Key("body").Binary(std::as_bytes(std::span(request.body)));
    }
  }
  return out.EndObject().Finish();
}

std::vector<std::string> LabelsOfRun(const App& app, const AppRequest& request) {
  std::vector<std::string> labels = request.labels;
  labels.insert(labels.end(), {kAppLabel + app.name, app.UniqueLabel()});
  return labels;
}

}  // namespace

// One HTTP request, which may take several runs.
struct AppHost::Serving {
  App app;
  Value input;
  RunOptions options;
  std::shared_ptr<void> slot;
  Callback<Outcome> done;
  std::optional<Script> script{};
  // Its place at the head of the ConflictQueue, if it has that.
  std::shared_ptr<void> turn{};
};

// A host function's error with this code says nothing of the run's other calls.
bool IsOutdated(const Outcome& outcome) {
  return outcome.failed() && outcome.error.code == code::kRunOutdated && !outcome.error.call;
}

bool HasNextRun(const Outcome& outcome) {
  static constexpr int64_t kMostRuns = 100;
  return IsOutdated(outcome) &&
         outcome.metadata.As<RunMetadata>().outdated_runs.value_or(0) + 1 < kMostRuns;
}

std::optional<std::string> RunWithKey(Runtime& runtime, const App& app, const std::string& key) {
  const std::vector<RunSummary> runs = runtime
                                           .Runs({.application = kApplication,
                                                  .scope = app.owner.scope,
                                                  .idempotency_key = app.KeyOfRun(key)})
                                           .get();
  return runs.empty() ? std::nullopt : std::optional(runs[0].run_id);
}

void AppHost::GrantFunctions(const App& app, Loaded& loaded) const {
  const auto urls = loaded.manifest.http.value_or(std::vector<std::string>());
  for (const auto& [name, function] : functions_.all()) {
    if (name == "fetch" && !urls.empty()) loaded.functions.Add(name, Narrowed(*function, urls));
    if (name != "fetch" && !IsHiddenByStorage(name)) loaded.functions.Add(name, *function);
  }
  loaded.functions.Add(StorageOf(app));
  loaded.allow = loaded.manifest.functions.value_or(std::vector<std::string>());
  loaded.allow.insert(loaded.allow.end(), {"kv.*", "db.*"});
  if (loaded.functions.all().contains("fetch")) loaded.allow.emplace_back("fetch");
  for (const FunctionSet* others : {&functions_, &withheld_}) {
    for (const auto& [name, function] : others->all()) {
      if (name != "db" && !loaded.functions.all().contains(name))
        loaded.functions.Add(name, Withheld(*function));
    }
  }
}

bool AppHost::IsStopped(const App& app) const {
  const auto fits = [&owner = app.owner](const Revocation& revocation) {
    return revocation.function.value_or("*") == "*" &&
           revocation.principal.value_or(owner.principal) == owner.principal &&
           revocation.scope.value_or(owner.scope) == owner.scope;
  };
  return tokens_.IsRevoked(app.owner.scope, app.owner.principal) ||
         std::ranges::any_of(runtime_.Revocations().get(), fits);
}

std::shared_ptr<AppHost::Loaded> AppHost::Load(const App& app, int64_t version) {
  const std::string key = app.id + " " + std::to_string(version);
  std::unique_lock lock(mutex_);
  if (const auto found = std::ranges::find(cache_, key, &Loaded::key); found != cache_.end()) {
    cache_.splice(cache_.begin(), cache_, found);
    return cache_.front();
  }
  lock.unlock();
  const auto loaded = std::make_shared<Loaded>(
      key, app.id, std::make_shared<const AppFiles>(apps_.FilesOf(app, version)));
  for (const auto& [path, content] : *loaded->files) loaded->bytes += content.text().size();
  loaded->manifest = ManifestOf(*loaded->files);
  GrantFunctions(app, *loaded);
  lock.lock();
  cache_.push_front(loaded);
  size_t bytes = 0;
  size_t count = 0;
  cache_.remove_if([&](const auto& one) {
    return ++count > kMaxCachedVersions || (bytes += one->bytes) > kMaxCachedBytes;
  });
  return loaded;
}

void AppHost::Poll() {
  static constexpr std::chrono::seconds kInterval(10);
  conflicts_.Poll();
  const auto now = std::chrono::steady_clock::now();
  if (now < next_poll_) return;
  next_poll_ = now + kInterval;
  std::set<std::string> gone;
  std::unique_lock lock(mutex_);
  for (const auto& loaded : cache_) gone.insert(loaded->app_id);
  lock.unlock();
  std::erase_if(gone, [&](const std::string& id) { return apps_.Exists(id); });
  lock.lock();
  cache_.remove_if([&](const auto& loaded) { return gone.contains(loaded->app_id); });
}

void AppHost::Serve(const App& app, const AppRequest& request, Callback<Outcome> done) try {
  const std::shared_ptr<Loaded> loaded = Load(app, app.version);
  done = log_.Logging(app, LoggedRequestOf(app, request, loaded->files), std::move(done));
  const std::string path = ServerPathOf(*loaded->files);
  if (path.empty()) throw NotFound("this app has no server module");
  const auto serving = std::make_shared<Serving>(Serving{
      .app = app,
      .input = InputOf(request),
      .options = {.principal = app.owner.principal,
                  .labels = LabelsOfRun(app, request),
                  .scope = app.owner.scope,
                  .metadata =
                      RunMetadata{.app_id = app.id,
                                  .version = app.version,
                                  .is_test = request.is_test ? std::optional(true) : std::nullopt,
                                  .outdated_runs = request.outdated_runs},
                  .context = loaded->files,
                  .functions = loaded->functions,
                  .allow = loaded->allow,
                  .limits = request.body.size() > kLargeBodyBytes ? upload_limits_ : Limits(),
                  .idempotency_key = request.key.empty() ? "" : app.KeyOfRun(request.key),
                  .on_event = request.on_event,
                  .retry_of = request.retry_of},
      .slot = concurrency_.Take(std::string(Value(app.owner).text())),
      .done = std::move(done)});
  const auto start = [this, serving,
                      may_write = request.method != "GET" &&
                                  request.method != "HEAD"](Result<Script> script) {
    if (!script.ok()) return serving->done(script.error());
    serving->script = script.value();
    if (may_write && conflicts_.IsInUse(serving->app.id)) return RunInTurn(serving);
    Run(serving, nullptr);
  };
  std::unique_lock lock(mutex_);
  const std::optional<Script> script = loaded->script;
  lock.unlock();
  if (script) return start(*script);
  runtime_.Compile(BytesOf(loaded->files->at(path)), {.quick = {{"kv.*", "db.*"}}},
                   {.scope = app.owner.scope, .context = loaded->files},
                   [this, loaded, start](Result<Script> compiled) {
                     if (const std::scoped_lock held(mutex_); compiled.ok() && !loaded->script)
                       loaded->script = compiled.value();
                     start(std::move(compiled));
                   });
} catch (const Error&) {
  log_.NoteRefusal(app, LoggedRequestOf(app, request, nullptr), std::current_exception());
  throw;
}

void AppHost::Run(const std::shared_ptr<Serving>& serving, std::shared_ptr<void> turn) {
  serving->turn = std::move(turn);
  serving->script.value().Run(
      serving->input, serving->options, [this, serving](Result<Outcome> outcome) {
        const std::shared_ptr<void> ended = std::move(serving->turn);
        if (outcome.ok() && HasNextRun(outcome.value())) {
          auto metadata = outcome.value().metadata.As<RunMetadata>();
          metadata.outdated_runs = metadata.outdated_runs.value_or(0) + 1;
          serving->options.metadata = metadata;
          if (!outcome.value().run_id.empty())
            serving->options.idempotency_key = serving->app.KeyOfRun(KeyAfter(outcome.value()));
          return RunInTurn(serving);
        }
        serving->slot.reset();
        serving->done(std::move(outcome));
      });
}

void AppHost::RunInTurn(const std::shared_ptr<Serving>& serving) {
  conflicts_.Add(serving->app.id,
                 [this, serving](std::shared_ptr<void> turn) { Run(serving, std::move(turn)); });
}

void AppHost::Resume(const RunInfo& run, Callback<Outcome> done) {
  const auto metadata = run.metadata.As<RunMetadata>();
  const std::optional<App> app = apps_.FindById(metadata.app_id.value());
  const std::shared_ptr<Loaded> loaded = app ? Load(*app, metadata.version.value()) : nullptr;
  if (!app || tokens_.IsRevoked(app->owner.scope, app->owner.principal) ||
      !Manifest{.functions = loaded->manifest.functions, .http = loaded->manifest.http}
           .WantsBeyond(app->manifest)
           .empty())
    return runtime_.Cancel(run.run_id, {}, std::move(done));
  done = log_.Logging(*app, LoggedRequestOf(run, loaded->files), std::move(done));
  runtime_.Resume({.run_id = run.run_id}, {},
                  {.scope = run.scope,
                   .context = loaded->files,
                   .functions = loaded->functions,
                   .allow = loaded->allow},
                  std::move(done));
}

}  // namespace runsdk::server
