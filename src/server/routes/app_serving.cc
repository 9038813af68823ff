// The pages of apps, and the ways into their server modules.

#include <algorithm>
#include <charconv>

#include "server/apps/response.h"
#include "server/auth/hashes.h"
#include "server/auth/webhook_key.h"
#include "server/routes/routes.h"
#include "server/web/assets.h"

namespace runsdk::server {
namespace {

Reply ReplyOfApp(const std::string& app, const Outcome& outcome) {
  if (outcome.completed()) {
    if (std::optional<Reply> response = ResponseIn(outcome)) return std::move(*response);
    throw HttpError(
        500, kInvalidApp,
        "the server module must be `export default { fetch(request) }`, and give a Response");
  }
  if (HasGivenUp(outcome))
    return JsonReply(Value::Object({{"status", outcome.status},
                                    {"runId", outcome.run_id},
                                    {"error", outcome.ToValue()["error"]}}),
                     500);
  Reply reply = UnderwayReply(outcome.run_id, outcome.status);
  reply.headers["location"] = "/apps/" + app + "/runs/" + outcome.run_id;
  return reply;
}

AppRequest RequestForApp(const Incoming& incoming, const std::string& path) {
  return {.method = incoming.method,
          .target = path + (incoming.query.empty() ? "" : "?" + incoming.query),
          .headers = HeadersForApp(incoming.headers),
          .body = incoming.body};
}

void CallAppApi(Services& services, const HttpContext& http) {
  // The app's own parser would then take it for a schedule or a webhook.
  std::string steps = "/" + DecodePath(http.steps[1]) + "/";
  std::ranges::replace(steps, '\\', '/');
  if (steps.find("/../") != std::string::npos || http.steps[1].find('#') != std::string::npos)
    throw BadRequest("the path has a .. in it");
  const App app = AppOf(services, http);
  AppRequest request = RequestForApp(http.incoming, "/api/" + http.steps[1]);
  request.on_event = services.deadlines.Set(http, [name = app.name](const std::string& run_id) {
    return ReplyOfApp(name, {.run_id = run_id});
  });
  services.apps.Serve(
      app, request,
      http.Then<Outcome>([name = app.name](const HttpContext& to, const Outcome& outcome) {
        to.Send(ReplyOfApp(name, outcome));
      }));
}

void SendRunResult(Services& services, const HttpContext& http) {
  const App app = AppOf(services, http);
  const RunInfo run = services.runtime.Describe(http.steps[1], {.scope = app.owner.scope}).get();
  if (run.application != kApplication || run.metadata.As<RunMetadata>().app_id != app.id)
    throw Error(code::kUnknownRun, "there is no run " + Quoted(http.steps[1]));
  http.Send(ReplyOfApp(app.name, run.outcome));
}

// It has no deadline, since a sender takes a 202 for success and would not try again.
void AnswerWebhook(Services& services, const HttpContext& http, const std::string& app,
                   Outcome outcome) {
  services.deliveries.Note(outcome);
  if (outcome.failed() && !HasGivenUp(outcome))
    throw HttpError(503, outcome.error.code, "the run was cut off; send this again");
  // The sender is not the app's owner, and these two can hold the app's data and its code.
  outcome.error.details = {};
  outcome.error.excerpt.reset();
  http.Send(ReplyOfApp(app, outcome));
}

void TakeWebhook(Services& services, const HttpContext& http) {
  const std::string& name = http.steps[1];
  const std::optional<App> app = services.apps.apps().FindById(http.steps[0]);
  if (!app || !app->manifest.webhooks || std::ranges::count(*app->manifest.webhooks, name) == 0 ||
      !WebhookKey(app->SecretOfWebhook(name)).Verifies(http.incoming, WallTime()))
    throw HttpError(
        401, "UNAUTHENTICATED",
        "there is no such webhook, or its signature is wrong or more than five minutes old");
  services.access.Charge("webhooks of " + app->id);
  // The signature does not cover a query.
  if (!http.incoming.query.empty()) throw BadRequest("a webhook has no query");
  if (services.apps.IsStopped(*app)) throw Forbidden("the access of this app's owner is revoked");
  const auto admitted = services.deliveries.Admit(*app, name, http.incoming.Header("webhook-id"));
  if (const auto* failed = std::get_if<Outcome>(&admitted))
    return AnswerWebhook(services, http, app->name, *failed);
  AppRequest request = RequestForApp(http.incoming, "/webhooks/" + name);
  request.key = std::get<std::string>(admitted);
  services.apps.Serve(*app, request,
                      http.Then<Outcome>([&services, name = app->name](const HttpContext& to,
                                                                       const Outcome& outcome) {
                        AnswerWebhook(services, to, name, outcome);
                      }));
}

// A frame has an opaque origin, and so sends no cookie. This lets it have the files in public/
// alone.
std::string TicketFor(const App& app, int64_t until_ms) {
  const std::string claim = app.id + "." + std::to_string(until_ms);
  return claim + "." + MacOf(app.secret, "frame " + claim);
}

std::string FrameSources(Services& services, const HttpContext& http, const std::string& ticket) {
  std::string sources;
  for (const std::string& origin : services.access.OriginsOf(http.incoming))
    sources += " " + origin + "/frames/" + ticket + "/";
  return sources;
}

void SendShell(Services& services, const HttpContext& http) {
  const App app = AppOf(services, http);
  const std::string ticket =
      TicketFor(app, (WallTime() + std::chrono::hours(24)).time_since_epoch().count());
  std::string html(Asset("shell.html"));
  html.replace(html.find("TICKET"), 6, ticket);
  http.Send(PageReply(std::move(html), FrameSources(services, http, ticket)));
}

// Before any script of the page, but after its doctype.
std::string WithBridge(std::string html) {
  const size_t start = std::min(html.find_first_not_of(" \t\r\n"), html.size());
  const size_t at = LowerCase(html.substr(start, 9)) == "<!doctype" ? html.find('>') + 1 : 0;
  return html.insert(at, "<script>" + std::string(Asset("frame.js")) + "</script>");
}

void SendFrameFile(Services& services, const HttpContext& http) {
  const std::string& ticket = http.steps[0];
  const size_t dot = std::min(ticket.find('.'), ticket.size() - 1);
  int64_t until_ms = 0;
  std::from_chars(ticket.data() + dot + 1, ticket.data() + ticket.size(), until_ms);
  const std::optional<App> app =
      dot == 0 ? std::nullopt : services.apps.apps().FindById(ticket.substr(0, dot));
  if (!app || !internal::EqualInConstantTime(ticket, TicketFor(*app, until_ms)) ||
      until_ms < WallTime().time_since_epoch().count() ||
      services.access.tokens().IsRevoked(app->owner.scope, app->owner.principal))
    throw HttpError(401, "UNAUTHENTICATED", "this address is no longer good; open the app again");
  services.access.Charge("pages of " + app->id);
  // On its own, a page could go wherever it likes.
  if (http.incoming.Header("sec-fetch-dest") == "document")
    throw Forbidden("the page of an app is only for its frame");
  std::string path = "public/" + DecodePath(http.steps[1]);
  if (path.ends_with('/')) path += "index.html";
  const std::shared_ptr<const AppFiles> files = services.apps.FilesOf(*app);
  if (!files->contains(path)) throw NotFound("the app has no file " + Quoted(path));
  const std::string type = ContentTypeOf(path);
  const std::string own = FrameSources(services, http, ticket);
  const std::string bytes = BytesOf(files->at(path));
  http.Send(
      {.headers =
           {{"content-type", type},
            {"content-security-policy",
             "sandbox allow-scripts allow-forms; default-src 'none'; script-src 'unsafe-inline'" +
                 own + "; style-src 'unsafe-inline'" + own + "; img-src data: blob:" + own +
                 "; media-src data: blob:" + own + "; font-src data:" + own +
                 "; worker-src 'none'; form-action 'none'; base-uri 'none'; frame-ancestors "
                 "'self'"},
            {"access-control-allow-origin", "*"},
            {"cross-origin-resource-policy", "cross-origin"},
            {"referrer-policy", "no-referrer"},
            {"x-dns-prefetch-control", "off"}},
       .body = type.starts_with("text/html") ? WithBridge(bytes) : bytes});
}

}  // namespace

void AddAppServingRoutes(Services& services) {
  Router& router = services.router;
  for (const char* path : {"/apps/{app}", "/apps/{app}/"})
    router.Add(
        {"GET", path, Permission::kRunOrDecide, services.Bind(SendShell), true, SignedOutReply});
  router.Add(
      {"*", "/apps/{app}/api/{path...}", Permission::kRunOrDecide, services.Bind(CallAppApi)});
  router.Add(
      {"GET", "/apps/{app}/runs/{id}", Permission::kRunOrDecide, services.Bind(SendRunResult)});
  router.Add(
      {"GET", "/frames/{ticket}/{path...}", Permission::kNone, services.Bind(SendFrameFile), true});
  router.Add({"POST", "/hooks/{id}/{name}", Permission::kNone, services.Bind(TakeWebhook), true});
}

}  // namespace runsdk::server
