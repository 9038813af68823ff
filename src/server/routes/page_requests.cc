#include "server/routes/page_requests.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <stop_token>

#include "server/apps/response.h"
#include "server/routes/app_files.h"
#include "server/routes/app_requests.h"

namespace runsdk::server {
namespace {

constexpr char kRunParameter[] = "runsdk-run";
// A browser has only six connections for a host, and a client that knows its run outlasts an
// outage.
constexpr std::chrono::seconds kShortHold(2);
// Proxies commonly give up after 30 or 60 seconds.
constexpr std::chrono::seconds kLongHold(20);

// How a client can be made to wait.
enum class PageClient : uint8_t {
  // A fetch or an XMLHttpRequest that web/answers.ts looks after. It gets a 202.
  kScript,
  // A form or a link. It gets a page that waits.
  kNavigation,
  // Anything else, such as an image or a download. It is held, and redirected from time to time.
  kResource,
};

PageClient PageClientOf(const Incoming& incoming) {
  if (incoming.headers.contains("runsdk-wait")) return PageClient::kScript;
  return incoming.Header("sec-fetch-dest") == "iframe" ? PageClient::kNavigation
                                                       : PageClient::kResource;
}

// What the replies to one HTTP request of a page depend on.
struct PageCall {
  std::string app;
  PageClient client;
  std::string query;
  // What the server module's redirects are relative to.
  std::string target;
};

// web/app/interim_page.ts finds the page by its button, and waits for the run if there is one.
Reply InterimPage(int status, const std::string& heading, const std::string& text,
                  const std::string& run_id = "") {
  return NoticePage(status, heading, text,
                    R"(<button style="font: inherit; padding: 0.4rem 1rem" data-runsdk-run=")" +
                        run_id + R"(">Go back</button>)");
}

Reply WaitingPage(const Outcome& outcome) {
  return InterimPage(
      202, outcome.requests.empty() ? "The app is at work" : "Waiting for a decision",
      "This page goes on by itself. You need not send anything again.", outcome.run_id);
}

Reply TroubleReply(const PageCall& call, const RunTrouble& trouble, const Outcome& outcome) {
  if (call.client == PageClient::kNavigation)
    return InterimPage(trouble.status, "This did not finish", trouble.message);
  auto error = outcome.ToValue()["error"].As<std::map<std::string, Value>>();
  error["message"] = trouble.message;
  return JsonReply(
      Value::Object({{"status", outcome.status}, {"runId", outcome.run_id}, {"error", error}}),
      trouble.status);
}

Reply AnswerForPage(const PageCall& call, const Outcome& outcome) {
  if (outcome.completed()) return ReplyOfApp(call.app, outcome, call.target);
  return TroubleReply(call, TroubleOf(outcome), outcome);
}

// Sends the client to the address of the answer. `query` is empty or ends with an ampersand.
Reply PointToAnswer(const PageCall& call, const std::string& run_id) {
  Reply reply = call.client == PageClient::kScript ? UnderwayReply(run_id) : Reply{.status = 303};
  reply.headers["location"] = "?" + call.query + kRunParameter + "=" + run_id;
  reply.headers[kRunParameter] = run_id;
  return reply;
}

bool HasAnswer(const Outcome& outcome) { return outcome.completed() || HasGivenUp(outcome); }

Reply FirstReplyForPage(const PageCall& call, const Outcome& outcome) {
  if (HasAnswer(outcome)) return AnswerForPage(call, outcome);
  // The server may be stopping, and a redirect would then end on the browser's own error page.
  if (outcome.failed() && call.client == PageClient::kNavigation) return WaitingPage(outcome);
  return PointToAnswer(call, outcome.run_id);
}

void StartForPage(Services& services, const HttpContext& http, const App& app, const PageCall& call,
                  AppRequest request) {
  // A slow link keeps its page in view for longer, since it is often a download.
  const bool is_form = call.client == PageClient::kNavigation && request.method != "GET";
  const Deadlines::Hooks hooks = services.deadlines.SetAfter(
      call.client == PageClient::kScript || is_form ? kShortHold : kLongHold, http,
      [call](const std::string& run_id) { return PointToAnswer(call, run_id); });
  ServeWithDeadline(services, app, std::move(request), hooks,
                    http.Then<Outcome>([call](const HttpContext& to, const Outcome& outcome) {
                      to.Send(FirstReplyForPage(call, outcome));
                    }));
}

void HoldForAnswer(Services& services, const HttpContext& http, const App& app,
                   const PageCall& call, const std::string& run_id) {
  const std::shared_ptr<void> slot = services.held_resources.Take(app.id);
  const std::stop_source stop;
  services.deadlines.SetAfter(
      kLongHold, http,
      [call, stop](const std::string& id) {
        std::stop_source(stop).request_stop();
        return PointToAnswer(call, id);
      },
      run_id);
  const auto send = http.Then<Outcome>([call](const HttpContext& to, const Outcome& outcome) {
    to.Send(HasNextRun(outcome) ? PointToAnswer(call, outcome.run_id)
                                : AnswerForPage(call, outcome));
  });
  services.runtime.Watch(run_id,
                         {.scope = app.owner.scope, .follow = true, .stop = stop.get_token()},
                         [slot, stop, send](Result<Outcome> outcome) {
                           if (!stop.stop_requested()) send(std::move(outcome));
                         });
}

Reply StoredAnswer(const PageCall& call, const std::optional<RunInfo>& run) {
  // The answers to schedules and webhooks are not for pages.
  if (!run || ApiTargetOf(*run).empty())
    return TroubleReply(call, {410, "The server no longer knows what came of this."},
                        {.status = Status::kFailed, .error = {.code = code::kUnknownRun}});
  Reply reply = AnswerForPage(call, run->outcome);
  // The client would follow with a GET, as it has asked for the answer with one.
  if ((reply.status == 307 || reply.status == 308) && TextIn(run->input, "method") != "GET")
    return TroubleReply(call,
                        {502,
                         "The app asked for this to be sent again to another address, which "
                         "cannot be done after a wait."},
                        {.status = Status::kFailed, .error = {.code = kInvalidApp}});
  return reply;
}

void CollectForPage(Services& services, const HttpContext& http, const App& app,
                    const PageCall& call, const std::string& run_id) {
  // A page checks in this way that a form would arrive.
  if (run_id.empty()) return http.Send({.status = 204});
  const std::optional<RunInfo> run = FindRunOfApp(services, app, run_id);
  if (run && !HasAnswer(run->outcome)) {
    if (call.client == PageClient::kResource)
      return HoldForAnswer(services, http, app, call, run->run_id);
    if (call.client == PageClient::kScript) return http.Send(PointToAnswer(call, run->run_id));
    return http.Send(WaitingPage(run->outcome));
  }
  Reply reply;
  try {
    reply = StoredAnswer(call, run);
  } catch (const HttpError&) {
    reply = ErrorReply(std::current_exception());
  }
  // It tells the app's own 429 or 503 from that of the server or a proxy.
  reply.headers["runsdk-answer"] = "1";
  http.Send(std::move(reply));
}

RunTrouble TroubleOfError(const Failure& error) {
  if (error.code == code::kApprovalDenied)
    return {403, "The request was denied (" + error.message + ")."};
  if (error.code == code::kPolicyDenied)
    return {403, "The app is not allowed to do this (" + error.message + ")."};
  // A browser would send the HTTP request again after a 408.
  if (error.code == code::kApprovalExpired)
    return {410, "Nobody decided the request in time, so it has expired."};
  if (error.code == code::kCancelled) return {410, "This was cancelled before it was done."};
  if (error.code == code::kRunOutdated && !error.call)
    return {409, "The app's data changed at the same moment, so nothing was done. Try again."};
  return {500, error.message};
}

// Many apps make sure of their tables in each HTTP request, which is no change that a person made.
bool MayHaveChangedData(const CallRecord& call) {
  const bool has_acted =
      call.status == CallStatus::kSucceeded || call.status == CallStatus::kUnknown;
  if (!has_acted || call.effect.value_or(Effect::kRead) == Effect::kRead) return false;
  if (!call.function.starts_with("db.")) return true;
  const std::string sql = LowerCase(std::string(call.args.text()));
  return std::ranges::any_of(std::array{"insert", "update", "delete", "replace", "drop", "alter"},
                             [&](const char* word) { return sql.find(word) != std::string::npos; });
}

}  // namespace

bool IsFromPage(const HttpContext& http) {
  return http.on_app_origin() || http.incoming.headers.contains("runsdk-wait");
}

void ServePageRequest(Services& services, const HttpContext& http, const App& app,
                      AppRequest request) {
  const Incoming& incoming = http.incoming;
  PageCall call{.app = app.name,
                .client = PageClientOf(incoming),
                .query = incoming.query,
                .target = request.target};
  const std::string mark = std::string("&") + kRunParameter + "=";
  const size_t at = ("&" + call.query).rfind(mark);
  if (at == std::string::npos) {
    if (!call.query.empty()) call.query += "&";
    return StartForPage(services, http, app, call, std::move(request));
  }
  const std::string run_id = call.query.substr(at + mark.size() - 1);
  call.query.resize(at);
  if (incoming.method == "GET" || incoming.method == "HEAD")
    return CollectForPage(services, http, app, call, run_id);
  // A form with no action, on a page that came after a wait, posts to the address of that answer.
  request.target.resize(request.target.size() - mark.size() - run_id.size());
  StartForPage(services, http, app, call, std::move(request));
}

RunTrouble TroubleOf(const Outcome& outcome) {
  RunTrouble trouble = TroubleOfError(outcome.error);
  if (std::ranges::any_of(outcome.calls, MayHaveChangedData)) {
    if (!trouble.message.ends_with('.')) trouble.message += '.';
    trouble.message += " The app may have made changes before that, so look before you try again.";
  }
  return trouble;
}

}  // namespace runsdk::server
