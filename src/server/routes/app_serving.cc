// The pages of apps, and the ways into their server modules.

#include <algorithm>
#include <charconv>

#include "server/apps/response.h"
#include "server/web/assets.h"
#include "server/auth/webhook_key.h"
#include "server/routes/routes.h"

namespace runsdk::server {
namespace {

Reply ReplyOfApp(const std::string& app, const Outcome& outcome) {
  if (outcome.completed()) {
    if (std::optional<Reply> response = ResponseIn(outcome)) return std::move(*response);
    throw Refusal(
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

void AskApi(Site& site, const Visit& visit) {
  // The app's own parser would then take it for a schedule or a webhook.
  std::string steps = "/" + PercentDecoded(visit.steps[1]) + "/";
  std::ranges::replace(steps, '\\', '/');
  if (steps.find("/../") != std::string::npos || visit.steps[1].find('#') != std::string::npos)
    throw BadRequest("the path has a .. in it");
  const App app = AppOf(site, visit);
  AppRequest request = RequestForApp(visit.incoming, "/api/" + visit.steps[1]);
  request.on_event = site.deadlines.Set(visit, [name = app.name](const std::string& run_id) {
    return ReplyOfApp(name, {.run_id = run_id});
  });
  site.apps.Serve(app, request,
                  visit.Then<Outcome>([name = app.name](const Visit& to, const Outcome& outcome) {
                    to.Send(ReplyOfApp(name, outcome));
                  }));
}

void TellOfRun(Site& site, const Visit& visit) {
  const App app = AppOf(site, visit);
  const RunInfo run = site.runtime.Describe(visit.steps[1], {.scope = app.owner.scope}).get();
  if (run.application != kApplication || run.metadata.As<Origin>().app_id != app.id)
    throw Error(code::kUnknownRun, "there is no run " + Quoted(visit.steps[1]));
  visit.Send(ReplyOfApp(app.name, run.outcome));
}

// It has no deadline, since a sender takes a 202 for success and would not try again.
void AnswerWebhook(Site& site, const Visit& visit, const std::string& app, const Outcome& outcome) {
  site.deliveries.Note(outcome);
  if (outcome.failed() && !HasGivenUp(outcome))
    throw Refusal(503, outcome.error.code, "the run was cut off; send this again");
  visit.Send(ReplyOfApp(app, outcome));
}

void TakeWebhook(Site& site, const Visit& visit) {
  const std::string& name = visit.steps[1];
  const std::optional<App> app = site.apps.apps().FindById(visit.steps[0]);
  if (!app || !app->manifest.webhooks || std::ranges::count(*app->manifest.webhooks, name) == 0 ||
      !WebhookKey(app->SecretOfWebhook(name)).Verifies(visit.incoming, Now()))
    throw Refusal(
        401, "UNAUTHENTICATED",
        "there is no such webhook, or its signature is wrong or more than five minutes old");
  site.guard.Charge("webhooks of " + app->id);
  // The signature does not cover a query.
  if (!visit.incoming.query.empty()) throw BadRequest("a webhook has no query");
  if (site.apps.IsStopped(*app)) throw Forbidden("the access of this app's owner is revoked");
  const auto admitted = site.deliveries.Admit(*app, name, visit.incoming.Header("webhook-id"));
  if (const auto* failed = std::get_if<Outcome>(&admitted))
    return AnswerWebhook(site, visit, app->name, *failed);
  AppRequest request = RequestForApp(visit.incoming, "/webhooks/" + name);
  request.key = std::get<std::string>(admitted);
  site.apps.Serve(
      *app, request,
      visit.Then<Outcome>([&site, name = app->name](const Visit& to, const Outcome& outcome) {
        AnswerWebhook(site, to, name, outcome);
      }));
}

// A frame has an opaque origin, and so sends no cookie. This lets it have the files in public/
// alone.
std::string TicketFor(const App& app, int64_t until_ms) {
  const std::string claim = app.id + "." + std::to_string(until_ms);
  return claim + "." + MacOf(app.secret, "frame " + claim);
}

std::string FrameSources(Site& site, const Visit& visit, const std::string& ticket) {
  std::string sources;
  for (const std::string& origin : site.guard.OriginsOf(visit.incoming))
    sources += " " + origin + "/frames/" + ticket + "/";
  return sources;
}

void SendShell(Site& site, const Visit& visit) {
  const App app = AppOf(site, visit);
  const std::string ticket =
      TicketFor(app, (Now() + std::chrono::hours(24)).time_since_epoch().count());
  std::string html(Asset("shell.html"));
  html.replace(html.find("TICKET"), 6, ticket);
  visit.Send(PageReply(std::move(html), FrameSources(site, visit, ticket)));
}

// Before any script of the page, but after its doctype.
std::string WithBridge(std::string html) {
  const size_t start = std::min(html.find_first_not_of(" \t\r\n"), html.size());
  const size_t at = LowerCase(html.substr(start, 9)) == "<!doctype" ? html.find('>') + 1 : 0;
  return html.insert(at, "<script>" + std::string(Asset("frame.js")) + "</script>");
}

void SendFrameFile(Site& site, const Visit& visit) {
  const std::string& ticket = visit.steps[0];
  const size_t dot = std::min(ticket.find('.'), ticket.size() - 1);
  int64_t until_ms = 0;
  std::from_chars(ticket.data() + dot + 1, ticket.data() + ticket.size(), until_ms);
  const std::optional<App> app =
      dot == 0 ? std::nullopt : site.apps.apps().FindById(ticket.substr(0, dot));
  if (!app || !AreSame(ticket, TicketFor(*app, until_ms)) ||
      until_ms < Now().time_since_epoch().count() ||
      site.guard.tokens().IsRevoked(app->owner.scope, app->owner.principal))
    throw Refusal(401, "UNAUTHENTICATED", "this address is no longer good; open the app again");
  site.guard.Charge("pages of " + app->id);
  // On its own, a page could go wherever it likes.
  if (visit.incoming.Header("sec-fetch-dest") == "document")
    throw Forbidden("the page of an app is only for its frame");
  std::string path = "public/" + PercentDecoded(visit.steps[1]);
  if (path.ends_with('/')) path += "index.html";
  const std::shared_ptr<const AppFiles> files = site.apps.FilesOf(*app);
  if (!files->contains(path)) throw NotFound("the app has no file " + Quoted(path));
  const std::string type = ContentTypeOf(path);
  const std::string own = FrameSources(site, visit, ticket);
  const std::string bytes = BytesOf(files->at(path));
  visit.Send(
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

void AddAppServingRoutes(Site& site) {
  Router& router = site.router;
  for (const char* path : {"/apps/{app}", "/apps/{app}/"})
    router.Add({"GET", path, Need::kToRunOrDecide,
                [&](const Visit& visit) { SendShell(site, visit); }, true, SignedOutReply});
  router.Add({"*", "/apps/{app}/api/{path...}", Need::kToRunOrDecide,
              [&](const Visit& visit) { AskApi(site, visit); }});
  router.Add({"GET", "/apps/{app}/runs/{id}", Need::kToRunOrDecide,
              [&](const Visit& visit) { TellOfRun(site, visit); }});
  router.Add({"GET", "/frames/{ticket}/{path...}", Need::kNothing,
              [&](const Visit& visit) { SendFrameFile(site, visit); }, true});
  router.Add({"POST", "/hooks/{id}/{name}", Need::kNothing,
              [&](const Visit& visit) { TakeWebhook(site, visit); }, true});
}

}  // namespace runsdk::server
