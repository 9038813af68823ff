#include "server/streams.h"

#include <charconv>

#include "server/shapes.h"

namespace runsdk::server {

std::vector<Request> PendingAfter(Runtime& runtime, PendingQuery query) {
  try {
    return runtime.Pending(query).get();
  } catch (const Error& error) {
    if (error.code() != code::kUnknownRequest) throw;
    query.after.clear();
    return runtime.Pending(query).get();
  }
}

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

void Streams::OpenForRun(const Visit& visit, const std::string& run_id) {
  int64_t after = visit.Number("after", 0, 0, INT32_MAX);
  const std::string last = visit.incoming.Header("last-event-id");
  std::from_chars(last.data(), last.data() + last.size(), after);
  Open({.visit = visit.shared_from_this(), .seat = seats_.Take(KeyOf(visit.who))});
  const std::shared_ptr<Exchange> exchange = visit.exchange;
  const auto tell = [exchange](const Event& event) {
    exchange->Write(EventText(NameOf(event.kind), ShapeOf(event), std::to_string(event.number)));
  };
  runtime_.Watch(run_id,
                 {.scope = visit.who.scope,
                  .after = std::max<int64_t>(after, 0),
                  .follow = true,
                  .on_event = tell,
                  .stop = exchange->over()},
                 [exchange](Result<Outcome> outcome) {
                   if (outcome.ok())
                     exchange->Write(EventText("outcome", ShapeOf(std::move(outcome.value()))));
                   exchange->EndStream();
                 });
}

void Streams::OpenForRequests(const Visit& visit) {
  Stream stream{.visit = visit.shared_from_this(),
                .seat = seats_.Take(KeyOf(visit.who)),
                .reach = visit.Reach()};
  stream.told = runtime_.CountPending(*stream.reach).get();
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
  for (const std::shared_ptr<Stream>& stream : streams) {
    const Visit& visit = *stream->visit;
    if (rounds_ % kRoundsToCheck == 0 && !guard_.Identify(visit.incoming))
      visit.exchange->EndStream();
    // A proxy may cut a stream that is silent.
    if (rounds_ % kRoundsToBeat == 0) visit.exchange->Write(":\n\n");
    if (!stream->reach) continue;
    const auto [count, is_new] = counts.try_emplace(stream->reach->scope);
    if (is_new) count->second = runtime_.CountPending(*stream->reach).get();
    Tell(*stream, count->second);
  }
}

}  // namespace runsdk::server
