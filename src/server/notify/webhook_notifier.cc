#include "server/notify/webhook_notifier.h"

#include <algorithm>

#include "server/auth/hashes.h"
#include "server/log.h"
#include "server/notify/inbox.h"
#include "server/shapes.h"

namespace runsdk::server {
namespace {

constexpr std::chrono::seconds kPostTime(10);
constexpr char kPostScript[] =
    "const { url, ...init } = input;\nreturn (await fetch(url, { ...init, method: 'POST', "
    "redirect: 'manual' })).status;";

FunctionSet FetchFor(const std::string& url) {
  return Http({.endpoints = {{.url = url.substr(0, url.find('?')),
                              .writes = Verdict::Kind::kAllow,
                              .addresses = {"::/0"}}},
               .timeout_ms = std::chrono::milliseconds(kPostTime).count()});
}

std::string KeyOfPost(Time due, const QueuedPost& post) { return Padded(due) + post.request_id; }

}  // namespace

WebhookNotifier::WebhookNotifier(Runtime& runtime, const std::string& url,
                                 const std::string& secret, std::string inbox_url)
    : runtime_(runtime),
      url_(url),
      key_(secret),
      inbox_url_(std::move(inbox_url)),
      cursors_(runtime, "serve cursors"),
      outbox_(runtime, "serve outbox " + HashOf(url)),
      courier_({.functions = FetchFor(url),
                .limits = {.value_bytes = int64_t{128} << 20, .journal_bytes = int64_t{256} << 20},
                .pool = {.standby_tasks = 0, .hardened = runtime.hardened()}}) {
  cursors_.Apply(
      {cursors_.Put(HashOf(url_), {.request_id = runtime_.CountPending().get().newest}, "")});
}

void WebhookNotifier::Poll() {
  Collect();
  Deliver();
}

void WebhookNotifier::Collect() {
  const Record<Cursor> cursor = cursors_.Find(HashOf(url_)).value();
  const std::vector<Request> requests =
      PendingAfter(runtime_, {.limit = 200, .after = cursor.data.request_id});
  if (requests.empty()) return;
  std::vector<ItemChange> changes{
      cursors_.Put(cursor.key,
                   {.request_id = requests.back().id,
                    .created_at = std::max(requests.back().created_at, cursor.data.created_at)},
                   cursor.version)};
  for (const Request& request : requests) {
    // The list has started over. No request takes this long from its making to the store.
    if (request.created_at < cursor.data.created_at - std::chrono::hours(1)) continue;
    const QueuedPost post{.request_id = request.id, .run_id = request.run_id};
    changes.push_back(outbox_.Put(KeyOfPost(WallTime(), post), post));
  }
  cursors_.Apply(changes);
}

std::optional<Request> WebhookNotifier::IfPending(const QueuedPost& post) {
  if (runtime_.Runs({.run_id = post.run_id}).get().empty()) return std::nullopt;
  const std::vector<Request> requests = runtime_.Get(post.run_id).get().requests;
  const auto found = std::ranges::find(requests, post.request_id, &Request::id);
  return found == requests.end() ? std::nullopt : std::optional(*found);
}

void WebhookNotifier::Deliver() {
  struct Post {
    std::string key;
    QueuedPost post;
    std::future<Outcome> outcome;
  };
  std::vector<Post> posts;
  for (auto& [key, version, post] : outbox_.Due(16)) {
    // If this server dies now, another tries by then.
    const std::string taken = KeyOfPost(WallTime() + (3 * kPostTime), post);
    ++post.tries;
    if (!outbox_.Apply({outbox_.Remove(key, version), outbox_.Put(taken, post)})) continue;
    const std::optional<Request> request = IfPending(post);
    if (!request) {
      outbox_.Apply({outbox_.Remove(taken)});
      continue;
    }
    const std::string body(Value::Object({{"type", "request.pending"},
                                          {"timestamp", FormatTime(request->created_at)},
                                          {"url", inbox_url_ + "/#/runs/" + request->run_id},
                                          {"data", ShapeOf(*request)}})
                               .text());
    Headers headers = key_.Sign(request->id, WallTime(), body);
    headers["content-type"] = "application/json";
    posts.push_back(
        {taken, post,
         courier_.Run(kPostScript, {.input = Value::Object(
                                        {{"url", url_}, {"headers", headers}, {"body", body}})})});
  }
  for (auto& [key, post, future] : posts) {
    const Outcome outcome = future.get();
    std::vector<ItemChange> changes{outbox_.Remove(key)};
    if (!outcome.completed() || outcome.value.As<int>() / 100 != 2) {
      // The URL may hold a secret, and so may a message about it.
      Log("the webhook has not taken " + post.request_id + ": " +
          (outcome.completed() ? "status " + std::string(outcome.value.text()) : "no answer"));
      const std::chrono::seconds wait(
          std::min<int64_t>(int64_t{1} << std::min<int64_t>(2 * (post.tries - 1), 12), 3600));
      changes.push_back(outbox_.Put(KeyOfPost(WallTime() + wait, post), post));
    }
    outbox_.Apply(changes);
  }
}

}  // namespace runsdk::server
