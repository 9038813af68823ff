#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/os/thread_pool.h"
#include "server/auth/access_control.h"

namespace runsdk::server {

// A request that has been let in.
struct HttpContext : std::enable_shared_from_this<HttpContext> {
  HttpContext(Incoming given, std::shared_ptr<Exchange> with, internal::ThreadPool& on,
              std::function<void(int)> counter)
      : incoming(std::move(given)),
        exchange(std::move(with)),
        threads(on),
        count(std::move(counter)) {}

  // Only the first counts.
  void Send(Reply reply) const;
  void SendJson(const Value& value, int status = 200) const { Send(JsonReply(value, status)); }
  // What `step` throws is sent as an error.
  void Try(const std::function<void()>& step) const;

  // For an operation of the runtime, so that no thread waits for it. `step` runs on a worker.
  template <class T, class Step>
  Callback<T> Then(Step step) const {
    return [self = shared_from_this(), step = std::move(step)](Result<T> result) {
      self->threads.Submit([self, step, result = std::move(result)]() mutable {
        self->Try([&] { step(*self, result.value()); });
      });
    };
  }

  // The JSON of the body; an empty one is an empty object.
  Value Json() const;
  template <class T>
  T Body() const {
    return Json().As<T>();
  }
  // That of the query, which is `otherwise` by default.
  int64_t Number(const char* name, int64_t otherwise, int64_t least, int64_t most) const;
  int64_t Limit() const { return Number("limit", 100, 1, 1000); }
  // The scope that was asked for, if they may have it; or else theirs.
  std::optional<std::string> Scope(const std::optional<std::string>& asked) const;
  Access AccessScope() const { return {.scope = Scope(incoming.Parameter("scope"))}; }

  const Incoming incoming;
  const std::shared_ptr<Exchange> exchange;
  internal::ThreadPool& threads;
  const std::function<void(int status)> count;
  Identity who{};
  // The steps of the path that stand for a {name}, decoded, and for a {name...}, as they came.
  std::vector<std::string> steps{};
  mutable std::atomic<bool> is_answered = false;
};

struct Route {
  // "*" is any, and "GET" is HEAD too.
  std::string method;
  std::string path;
  Permission permission;
  // Runs on a worker, and sends an answer now or later.
  std::function<void(const HttpContext&)> handle;
  // Other sites may lead or send to it. It must then take nothing from a cookie but who looks.
  bool is_for_any_origin = false;
  // Is sent in place of a 401.
  std::function<Reply()> when_signed_out{};
};

class Router {
 public:
  explicit Router(AccessControl& access) : access_(access) {}

  void Add(Route route) { routes_.push_back(std::move(route)); }
  // Does not block.
  void Take(Incoming incoming, std::shared_ptr<Exchange> exchange);
  void Stop() { threads_.Stop(); }

  // How many answers have had a status that starts with this digit.
  int64_t answers(size_t digit) const { return answers_.at(digit); }

 private:
  void Serve(HttpContext& http);

  AccessControl& access_;
  std::vector<Route> routes_;
  std::array<std::atomic<int64_t>, 6> answers_{};
  internal::ThreadPool threads_{16};
};

}  // namespace runsdk::server
