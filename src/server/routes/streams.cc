#include "server/routes/streams.h"

#include <algorithm>
#include <charconv>

#include "server/shapes.h"

namespace runsdk::server {

void Streams::Open(Stream stream) {
  stream.visit->count(200);
  stream.visit->exchange->BeginStream(
      {{"content-type", "text/event-stream"}, {"x-accel-buffering", "no"}});
  if (stream.told)
    stream.visit->exchange->Write(
        EventText("pending", Value::Object({{"requests", stream.told->requests}})));
  const std::scoped_lock lock(mutex_);
  streams_.push_back(std::make_shared<Stream>(std::move(stream)));
}

void Streams::OpenForRun(const Visit& visit, const RunInfo& run) {
  int64_t after = visit.Number("after", 0, 0, INT32_MAX);
  const std::string last = visit.incoming.Header("last-event-id");
  std::from_chars(last.data(), last.data() + last.size(), after);
  Open({.visit = visit.shared_from_this(), .seat = seats_.Take(KeyOf(visit.who))});
  const std::shared_ptr<Exchange> exchange = visit.exchange;
  // A run becomes private with its first call of `apps`, which may be still to come.
  const auto is_cut = std::make_shared<std::atomic<bool>>(false);
  const auto hides = [is_cut, is_outsider =
                                  !Privacy::IsOwnerOrAdmin(visit.who, {run.scope, run.principal}) &&
                                  CanReachApps(run.application)](const std::string& function) {
    if (is_outsider && IsCallOfApps(function)) *is_cut = true;
    return is_cut->load();
  };
  const auto tell = [exchange, hides](const Event& event) {
    if (hides(event.call.function) || hides(event.request.function) ||
        (event.request.plan &&
         std::ranges::any_of(event.request.plan->steps, hides, &PlanStep::function)))
      return exchange->EndStream();
    exchange->Write(EventText(NameOf(event.kind), ShapeOf(event), std::to_string(event.number)));
  };
  runtime_.Watch(run.run_id,
                 {.scope = visit.who.scope,
                  .after = std::max<int64_t>(after, 0),
                  .follow = true,
                  .on_event = tell,
                  .stop = exchange->over()},
                 [exchange, hides](Result<Outcome> outcome) {
                   if (outcome.ok() &&
                       std::ranges::none_of(outcome.value().calls, hides, &CallRecord::function))
                     exchange->Write(EventText("outcome", ShapeOf(outcome.value())));
                   exchange->EndStream();
                 });
}

void Streams::OpenForRequests(const Visit& visit) {
  Stream stream{.visit = visit.shared_from_this(),
                .seat = seats_.Take(KeyOf(visit.who)),
                .reach = visit.Reach()};
  stream.told = inbox_.Count(visit.who, *stream.reach);
  const std::string last = visit.incoming.Header("last-event-id");
  if (visit.incoming.Parameter("requests") != "false")
    stream.cursor = last.empty() ? stream.told->newest : VisibleText(last);
  Open(std::move(stream));
}

void Streams::Tell(Stream& stream, const PendingCount& count) {
  Exchange& exchange = *stream.visit->exchange;
  if (stream.cursor && stream.cursor != count.newest && count.requests > 0) {
    for (const Request& request : PendingAfter(
             runtime_, {.scope = stream.reach->scope, .limit = 100, .after = *stream.cursor})) {
      if (privacy_.Shows(stream.visit->who, request))
        exchange.Write(EventText("request", ShapeOf(request), request.id));
      stream.cursor = request.id;
    }
  }
  if (std::exchange(stream.told, count) != count)
    exchange.Write(EventText("pending", Value::Object({{"requests", count.requests}})));
}

void Streams::Round() {
  static constexpr int64_t kRoundsToCheck = 8;
  static constexpr int64_t kRoundsToBeat = 64;
  std::unique_lock lock(mutex_);
  streams_.remove_if(
      [](const auto& stream) { return stream->visit->exchange->over().stop_requested(); });
  const auto streams = streams_;
  lock.unlock();
  ++rounds_;
  std::map<std::optional<std::string>, PendingCount> counts;
  std::map<std::optional<std::string>, std::shared_ptr<const Inbox::Census>> censuses;
  for (const std::shared_ptr<Stream>& stream : streams) {
    const Visit& visit = *stream->visit;
    if (rounds_ % kRoundsToCheck == 0 && !guard_.Identify(visit.incoming))
      visit.exchange->EndStream();
    // A proxy may cut a stream that is silent.
    if (rounds_ % kRoundsToBeat == 0) visit.exchange->Write(":\n\n");
    if (!stream->reach) continue;
    if (!Privacy::SeesAll(visit.who)) {
      std::shared_ptr<const Inbox::Census>& census = censuses[stream->reach->scope];
      if (!census) census = inbox_.Take(*stream->reach);
      Tell(*stream, inbox_.Count(visit.who, *census));
      continue;
    }
    const auto [count, is_new] = counts.try_emplace(stream->reach->scope);
    if (is_new) count->second = runtime_.CountPending(*stream->reach).get();
    Tell(*stream, count->second);
  }
}

}  // namespace runsdk::server
