// The webhooks of apps.

#include <algorithm>

#include "server/apps/response.h"
#include "server/auth/webhook_key.h"
#include "server/routes/app_requests.h"

namespace runsdk::server {
namespace {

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

bool IsAlreadyDone(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    return error.code() == code::kAlreadyDone;
  } catch (...) {
    return false;
  }
}

void TakeWebhook(Services& services, const HttpContext& http) {
  const std::string& name = http.steps[1];
  const std::optional<App> app = services.apps.apps().FindById(http.steps[0]);
  const bool exists =
      app && app->manifest.webhooks && std::ranges::count(*app->manifest.webhooks, name) > 0;
  const auto note = [&](const std::string& why) {
    services.apps.log().NoteSkipped(*app, "/webhooks/" + name, "refused, since " + why);
  };
  if (!exists || !WebhookKey(app->SecretOfWebhook(name)).Verifies(http.incoming, WallTime())) {
    if (exists) note("its signature is wrong or more than five minutes old");
    throw HttpError(
        401, "UNAUTHENTICATED",
        "there is no such webhook, or its signature is wrong or more than five minutes old");
  }
  services.access.Charge("webhooks of " + app->id);
  // The signature does not cover a query.
  if (!http.incoming.query.empty()) {
    note("its address has a query");
    throw BadRequest("a webhook has no query");
  }
  if (services.apps.IsStopped(*app)) {
    note("the access of the app's owner is revoked");
    throw Forbidden("the access of this app's owner is revoked");
  }
  const Admitted admitted =
      services.deliveries.Admit(*app, name, http.incoming.Header("webhook-id"));
  AppRequest request = RequestForApp(http.incoming, "/webhooks/" + name);
  request.key = admitted.key;
  request.retry_of = admitted.retry_of;
  const Callback<Outcome> answer = http.Then<Outcome>(
      [&services, name = app->name](const HttpContext& to, const Outcome& outcome) {
        AnswerWebhook(services, to, name, outcome);
      });
  services.apps.Serve(*app, request, [&services, admitted, answer](Result<Outcome> outcome) {
    // The last try has a write in doubt, so its failure stands.
    if (!outcome.ok() && IsAlreadyDone(outcome.error()))
      return services.runtime.Get(admitted.retry_of, {}, answer);
    answer(std::move(outcome));
  });
}

}  // namespace

void AddAppWebhookRoutes(Services& services) {
  services.router.Add(
      {"POST", "/hooks/{id}/{name}", Permission::kNone, services.Bind(TakeWebhook), true});
}

}  // namespace runsdk::server
