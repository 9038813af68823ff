#include "runtime/session/session_queue.h"

#include <utility>

namespace runsdk::internal {

void SessionQueue::Add(const SessionKey& key, Operation operation) {
  const auto [place, is_free] = queues_.try_emplace(key);
  if (is_free) return Start(key, operation);
  Queue& queue = place->second;
  const auto entry = queue.insert(queue.end(), std::make_shared<Waiting>(std::move(operation)));
  ++waiting_;
  const auto leave = [this, &queue, entry, weak = std::weak_ptr(*entry)] {
    const auto waiting = weak.lock();
    if (!waiting) return;
    queue.erase(entry);
    --waiting_;
    waiting->operation.abandon();
  };
  (*entry)->on_stop.emplace((*entry)->operation.stop,
                            [mailbox = loop_.mailbox(), leave] { mailbox->Post(leave); });
}

// The next operation starts in a job of its own, so that a long queue of operations that end at
// once does not deepen the stack.
void SessionQueue::Start(const SessionKey& key, const Operation& operation) {
  operation.start([this, key] {
    if (queues_.at(key).empty()) return void(queues_.erase(key));
    loop_.Post([this, key] { StartNext(key); });
  });
}

void SessionQueue::StartNext(const SessionKey& key) {
  Queue& queue = queues_.at(key);
  if (queue.empty()) return void(queues_.erase(key));
  const Operation operation = std::move(queue.front()->operation);
  queue.pop_front();
  --waiting_;
  Start(key, operation);
}

void SessionQueue::Close() {
  for (auto& [key, queue] : queues_) {
    for (const auto& waiting : std::exchange(queue, {})) waiting->operation.abandon();
  }
  waiting_ = 0;
}

}  // namespace runsdk::internal
