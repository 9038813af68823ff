#include "server/routes/router.h"

#include <charconv>

namespace runsdk::server {
namespace {

constexpr int64_t kSmallBodyBytes = 65536;
// A body up to this size is not refused for the bodies of other users.
constexpr int64_t kModestBodyBytes = 1 << 20;

std::optional<std::vector<std::string>> StepsIn(std::string_view path, std::string_view pattern) {
  std::vector<std::string> steps;
  for (size_t open = 0; (open = pattern.find('{')) != std::string::npos;) {
    if (!path.starts_with(pattern.substr(0, open))) return std::nullopt;
    path.remove_prefix(open);
    if (pattern.substr(open, pattern.find('}') - open).ends_with("...")) {
      steps.emplace_back(path);
      return steps;
    }
    const std::string_view step = path.substr(0, path.find('/'));
    if (step.empty() || step.size() > 400) return std::nullopt;
    steps.push_back(DecodePath(step));
    path.remove_prefix(step.size());
    pattern.remove_prefix(pattern.find('}') + 1);
  }
  return path == pattern ? std::optional(steps) : std::nullopt;
}

bool TakesMethod(const Route& route, const std::string& method) {
  return route.method == "*" || route.method == (method == "HEAD" ? "GET" : method);
}

// A browser shows a script no redirect. The shell must see one, to follow it for an app's page.
void ShowRedirect(Reply& reply) {
  if (reply.status / 100 != 3) return;
  if (auto location = reply.headers.extract("location"))
    reply.headers["runsdk-location"] = std::move(location.mapped());
}

}  // namespace

void HttpContext::Send(Reply reply) const {
  if (is_answered.exchange(true)) return;
  if (finish) finish(reply);
  count(reply.status);
  exchange->Send(std::move(reply));
}

void HttpContext::Try(const std::function<void()>& step) const {
  try {
    step();
  } catch (const std::exception&) {
    Send(ErrorReply(std::current_exception()));
  }
}

Value HttpContext::Json() const {
  if (incoming.body.empty()) return Value::Object();
  try {
    return Value::Parse(DecodeText(incoming.body).value_or(incoming.body));
  } catch (const Error& error) {
    throw BadRequest(std::string("the body is not JSON: ") + error.what());
  }
}

int64_t HttpContext::Number(const char* name, int64_t otherwise, int64_t least,
                            int64_t most) const {
  const std::optional<std::string> text = incoming.Parameter(name);
  if (!text) return otherwise;
  int64_t number = least - 1;
  const char* end = text->data() + text->size();
  if (std::from_chars(text->data(), end, number).ptr != end || number < least || number > most)
    throw BadRequest(std::string(name) + " is a whole number from " + std::to_string(least) +
                     " to " + std::to_string(most));
  return number;
}

std::optional<std::string> HttpContext::Scope(const std::optional<std::string>& asked) const {
  if (who.scope && asked && asked != who.scope) throw Forbidden("that is not your scope");
  return who.scope ? who.scope : asked;
}

void Router::Take(Incoming incoming, std::shared_ptr<Exchange> exchange) {
  const auto http = std::make_shared<HttpContext>(
      std::move(incoming), std::move(exchange), threads_,
      [this](int status) { ++answers_.at(static_cast<size_t>(status / 100)); });
  threads_.Submit([this, http] { http->Try([&] { Serve(*http); }); });
}

void Router::Handle(HttpContext& http, const Route& route) {
  if (const int64_t bytes = std::ssize(http.incoming.body); bytes > kSmallBodyBytes)
    http.body_room = {bodies_by_user_.Take(KeyOf(http.who), bytes),
                      bytes > kModestBodyBytes ? all_bodies_.Take("", bytes) : nullptr};
  if (!http.who.scope) return route.handle(http);
  // A handler may block, so it counts against its own scope's share of the threads.
  threads_.Submit(*http.who.scope, [&route, self = http.shared_from_this()] {
    self->Try([&] { route.handle(*self); });
  });
}

bool Router::ServeOnApp(HttpContext& http, const std::string& app_name) {
  for (const Route& route : routes_) {
    if (route.path_on_app.empty() || !TakesMethod(route, http.incoming.method)) continue;
    auto steps = StepsIn(http.incoming.path, route.path_on_app);
    if (!steps) continue;
    access_.AdmitKnown(http.who, route.permission);
    http.steps = std::move(*steps);
    http.steps.insert(http.steps.begin(), app_name);
    Handle(http, route);
    return true;
  }
  return false;
}

void Router::Serve(HttpContext& http) {
  const Incoming& incoming = http.incoming;
  http.app_id = access_.app_origins().AppIdOf(incoming).value_or("");
  if (http.on_app_origin()) return serve_app_(http);
  access_.CheckHost(incoming);
  if (incoming.headers.contains("runsdk-redirect")) http.finish = ShowRedirect;
  std::string others;
  for (const Route& route : routes_) {
    auto steps = StepsIn(incoming.path, route.path);
    if (!steps) continue;
    if (!TakesMethod(route, incoming.method)) {
      others += (others.empty() ? "" : ", ") + route.method;
      continue;
    }
    if (!route.is_for_any_origin) access_.CheckOrigin(incoming);
    try {
      http.who = access_.Admit(incoming, route.permission);
    } catch (const HttpError& error) {
      if (error.status() != 401) throw;
      if (route.when_signed_out) return http.Send(route.when_signed_out());
      Reply reply = ErrorReply(std::current_exception());
      reply.headers["www-authenticate"] = access_.Challenge(incoming, route.permission);
      return http.Send(std::move(reply));
    } catch (const Error& error) {
      if (error.code() != code::kStoreFailed || !route.when_signed_out) throw;
      // The page for those who are signed out also waits for the store to come back.
      Reply page = route.when_signed_out();
      page.status = 503;
      return http.Send(std::move(page));
    }
    http.steps = std::move(*steps);
    return Handle(http, route);
  }
  access_.Admit(incoming, Permission::kView);
  if (others.empty()) throw NotFound("there is no such route; /v1/openapi.json lists them");
  Reply reply = ErrorReply(
      std::make_exception_ptr(HttpError(405, "BAD_REQUEST", "this route takes " + others)));
  reply.headers["allow"] = others;
  http.Send(std::move(reply));
}

}  // namespace runsdk::server
