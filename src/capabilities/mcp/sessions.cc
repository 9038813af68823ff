#include "capabilities/mcp/sessions.h"

#include <algorithm>

#include "base/net/url.h"

namespace runsdk::internal::mcp {

bool Sessions::uses_oauth() const {
  return !server_.url.empty() && std::ranges::none_of(server_.headers, [](const auto& header) {
    return LowerCase(header.first) == "authorization";
  });
}

Value Sessions::With(const Identity& who, const std::stop_token& stop,
                     const std::function<Value(Session&)>& work) {
  std::string token = uses_oauth() ? logins_.Token(who, "", stop) : "";
  if (token.empty()) EndIfErased(who);
  for (bool renewed = false, refreshed = false;;) {
    try {
      const auto slot = SlotOf(token.empty() ? std::nullopt : std::optional(who));
      return work(*Get(*slot, token, stop));
    } catch (const Trouble& trouble) {
      if (trouble.kind == Trouble::Kind::kSessionExpired && !std::exchange(renewed, true)) continue;
      if (trouble.status != 401 || token.empty() || std::exchange(refreshed, true)) throw;
      const std::string rejected = std::exchange(token, logins_.Token(who, token, stop));
      if (token == rejected) throw;
    }
  }
}

void Sessions::EndErased() {
  std::vector<Identity> identities;
  std::unique_lock lock(mutex_);
  for (const auto& [who, slot] : slots_) {
    if (who) identities.push_back(*who);
  }
  lock.unlock();
  for (const Identity& who : identities) EndIfErased(who);
}

void Sessions::EndIfErased(const Identity& who) {
  if (const std::scoped_lock lock(mutex_); !slots_.contains(who)) return;
  if (logins_.HasTokens(who)) return;
  std::unique_lock lock(mutex_);
  const auto slot = slots_.extract(who);
  const std::shared_ptr<Session> session = slot ? slot.mapped()->session : nullptr;
  lock.unlock();
  if (session) session->link().Close();
}

std::shared_ptr<Sessions::Slot> Sessions::SlotOf(const std::optional<Identity>& who) {
  static constexpr size_t kMaxSlots = 128;
  std::unique_lock lock(mutex_);
  std::shared_ptr<Slot>& place = slots_[who];
  if (!place) place = std::make_shared<Slot>();
  std::shared_ptr<Slot> slot = place;
  slot->used = Clock::now();
  if (slots_.size() <= kMaxSlots) return slot;
  const auto oldest = std::ranges::min_element(slots_, {}, [](const auto& one) {
    return one.second.use_count() > 1 ? Clock::time_point::max() : one.second->used;
  });
  if (oldest->second.use_count() > 1) return slot;
  const std::shared_ptr<Session> idle = slots_.extract(oldest).mapped()->session;
  lock.unlock();
  if (idle) idle->link().Close();
  return slot;
}

std::shared_ptr<Session> Sessions::Get(Slot& slot, const std::string& token,
                                       const std::stop_token& stop) {
  static constexpr auto kRest = std::chrono::milliseconds(500);
  const auto turn = slot.lock.Enter(stop);
  std::unique_lock lock(mutex_);
  std::shared_ptr<Session> known = slot.session;
  lock.unlock();
  if (known && known->link().alive()) {
    known->link().SetToken(token);
    return known;
  }
  if (slot.trouble && Clock::now() < slot.failed + kRest) throw *slot.trouble;
  try {
    return Open(slot, token, stop);
  } catch (Trouble& trouble) {
    if (trouble.kind == Trouble::Kind::kChallenged) throw;
    // Whatever became of the greeting, the request that was to follow has not been sent.
    trouble.kind = Trouble::Kind::kUnavailable;
    if (!stop.stop_requested()) slot.trouble = trouble;
    slot.failed = Clock::now();
    throw;
  }
}

std::shared_ptr<Session> Sessions::Open(Slot& slot, const std::string& token,
                                        const std::stop_token& stop) {
  const Clock::time_point deadline = After(server_.start_timeout_ms);
  for (bool probe = probes_;; probe = false) {
    std::unique_lock lock(mutex_);
    if (closed_) throw Trouble(Trouble::Kind::kUnavailable, "it was closed");
    const auto session =
        std::make_shared<Session>(server_.url.empty() ? StartProcess(server_, on_change_)
                                                      : ReachByHttp(server_, http_, on_change_));
    const std::shared_ptr<Session> ended = std::exchange(slot.session, session);
    lock.unlock();
    // That of HTTP may still have calls in flight, each of which finds out by itself.
    if (ended && !ended->link().is_http()) ended->link().Close();
    session->link().SetToken(token);
    try {
      session->Greet(probe, deadline, stop);
      probes_ = probe;
      on_change_();
      return session;
    } catch (const Trouble& trouble) {
      session->link().Close();
      if (!probe || !server_.url.empty() || trouble.kind != Trouble::Kind::kLost) throw;
    }
  }
}

void Sessions::Close() {
  std::vector<std::shared_ptr<Session>> open;
  {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    for (const auto& [who, slot] : slots_) open.push_back(std::exchange(slot->session, nullptr));
  }
  // The servers that are slow to say goodbye get no more than this together.
  const Clock::time_point deadline = After(3000);
  for (const auto& session : open) {
    if (session && Clock::now() < deadline) session->link().Close();
  }
}

}  // namespace runsdk::internal::mcp
