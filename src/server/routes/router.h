#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/os/thread_pool.h"
#include "server/auth/access_control.h"
#include "server/auth/throttle.h"

namespace runsdk::server {

// One HTTP request, with the user who sent it and the means to answer it.
struct HttpContext : std::enable_shared_from_this<HttpContext> {
  HttpContext(Incoming given, std::shared_ptr<Exchange> with, internal::ThreadPool& on,
              std::function<void(int)> counter)
      : incoming(std::move(given)),
        exchange(std::move(with)),
        threads(on),
        count(std::move(counter)) {}

  // Only the first reply is sent.
  void Send(Reply reply) const;
  void SendJson(const Value& value, int status = 200) const { Send(JsonReply(value, status)); }
  // Runs `step`, and sends any exception as an error reply.
  void Try(const std::function<void()>& step) const;

  // Makes the callback for an operation of the runtime, so that no thread has to wait for the
  // result. `step` runs on the router's thread pool. If the operation fails, its error is sent
  // instead.
  template <class T, class Step>
  Callback<T> Then(Step step) const {
    return [self = shared_from_this(), step = std::move(step)](Result<T> result) {
      self->threads.Submit(self->who.scope.value_or(""),
                           [self, step, result = std::move(result)]() mutable {
                             self->Try([&] { step(*self, result.value()); });
                           });
    };
  }

  // Parses the body as JSON. An empty body counts as an empty object.
  Value Json() const;
  template <class T>
  T Body() const {
    return Json().As<T>();
  }
  // Returns a whole number from the query, or `otherwise` if the parameter is missing. Throws a 400
  // if the number is out of range.
  int64_t Number(const char* name, int64_t otherwise, int64_t least, int64_t most) const;
  int64_t Limit() const { return Number("limit", 100, 1, 1000); }
  // Returns the scope that was asked for, or else the user's own. Throws a 403 if the user is
  // confined to another scope.
  std::optional<std::string> Scope(const std::optional<std::string>& asked) const;
  Access AccessScope() const { return {.scope = Scope(incoming.Parameter("scope"))}; }
  bool on_app_origin() const { return !app_id.empty(); }

  const Incoming incoming;
  const std::shared_ptr<Exchange> exchange;
  internal::ThreadPool& threads;
  const std::function<void(int status)> count;
  Identity who{};
  // The app to whose own origin the HTTP request was sent. Empty on the server's origin.
  std::string app_id{};
  // If set, changes the reply just before it is sent.
  std::function<void(Reply&)> finish{};
  // The parts of the path that matched the route's placeholders. The part for a {name} is decoded,
  // and the part for a {name...} is not.
  std::vector<std::string> steps{};
  // The room that a large body takes in the router's limits.
  std::array<std::shared_ptr<void>, 2> body_room{};
  mutable std::atomic<bool> is_answered = false;
};

struct Route {
  // "*" matches any method, and "GET" also matches HEAD.
  std::string method;
  std::string path;
  Permission permission;
  // Runs on the router's thread pool, and sends a reply now or later.
  std::function<void(const HttpContext&)> handle;
  // Whether other sites may link or post to the route. The handler must then use a cookie only to
  // decide who may view the reply, and never to authorize a change.
  bool is_for_any_origin = false;
  // If set, makes the reply that replaces a 401.
  std::function<Reply()> when_signed_out{};
  // If set, the pages of an app reach the route at this path of the app's own origin. The handler
  // gets the app's name as the first step, and its owner as the user.
  std::string path_on_app{};
};

// Finds the route of each HTTP request, checks the access to it, and runs its handler.
class Router {
 public:
  // Large bodies that are being handled may have `body_bytes` in all, and those of one user half.
  Router(AccessControl& access, int64_t body_bytes)
      : access_(access),
        all_bodies_(body_bytes, "bytes of all users' bodies"),
        bodies_by_user_(body_bytes / 2, "bytes of bodies") {}

  void Add(Route route) { routes_.push_back(std::move(route)); }
  // `serve` gets every HTTP request to the host of an app, and must authenticate it.
  void SendAppOriginsTo(std::function<void(HttpContext&)> serve) { serve_app_ = std::move(serve); }
  // Serves an HTTP request of `http.who` by the routes that have a `path_on_app`. Returns false if
  // none matches.
  bool ServeOnApp(HttpContext& http, const std::string& app_name);
  // Queues the HTTP request for the thread pool. Does not block.
  void Take(Incoming incoming, std::shared_ptr<Exchange> exchange);
  void Stop() { threads_.Stop(); }

  // The number of replies whose status started with this digit.
  int64_t answers(size_t digit) const { return answers_.at(digit); }

 private:
  void Serve(HttpContext& http);
  void Handle(HttpContext& http, const Route& route);

  AccessControl& access_;
  ConcurrencyLimit all_bodies_;
  ConcurrencyLimit bodies_by_user_;
  std::vector<Route> routes_;
  std::function<void(HttpContext&)> serve_app_;
  std::array<std::atomic<int64_t>, 6> answers_{};
  internal::ThreadPool threads_{16};
};

}  // namespace runsdk::server
