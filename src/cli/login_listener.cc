#include "cli/login_listener.h"

#include <poll.h>
#include <unistd.h>

#include <iostream>
#include <thread>

#include "base/net/url.h"
#include "base/text/encoding.h"

namespace runsdk::cli {
namespace {

// Returns a decoded field of the URL's query, or an empty string.
std::string FieldOf(std::string_view url, const std::string& name) {
  url = internal::TrimToken(url.substr(0, url.find('#')));
  return internal::ParseForm(url.substr(url.find('?') + 1))[name];
}

bool HasLoopbackPort(const std::string& url) {
  return url.starts_with("http://127.0.0.1:") || url.starts_with("http://localhost:");
}

bool StdinIsReadable() {
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  return poll(&input, 1, 0) > 0;
}

}  // namespace

bool IsOauthLogin(const Request& request) {
  return request.kind == RequestKind::kAuth &&
         !FieldOf(TextIn(request.details, "url"), "code_challenge").empty();
}

std::vector<Decision> ForSameLogin(Runtime& runtime, const Request& request, Decision decision) {
  std::vector<Decision> decisions;
  for (const Request& one : runtime.Get(request.run_id).get().requests) {
    decision.request_id = one.id;
    if (IsSameLogin(one, request)) decisions.push_back(decision);
  }
  return decisions;
}

LoginListener::LoginListener(const Request& request) {
  const std::string url = TextIn(request.details, "url");
  state_ = FieldOf(url, "state");
  const std::string redirect_url = FieldOf(url, "redirect_uri");
  const std::optional<internal::Url> parsed = internal::Url::Parse(redirect_url);
  const int port = parsed && HasLoopbackPort(redirect_url) ? std::stoi(parsed->port()) : 0;
  if (port == 0) return;
  try {
    listener_ = std::make_unique<internal::Listener>("127.0.0.1", port, /*max_body_bytes=*/0);
  } catch (const Error&) {
    // The port is taken, but the address can still be pasted.
    return;
  }
  auto awaited = std::make_shared<std::promise<Redirect>>();
  redirect_ = awaited->get_future();
  listener_->Start(
      [state = state_, awaited](const internal::Incoming& incoming,
                                std::shared_ptr<internal::Exchange> exchange) mutable {
        std::string target = incoming.path + "?" + incoming.query;
        if (!awaited || FieldOf(target, "state") != state)
          return exchange->Send(
              internal::TextReply(404, "This is not the login that runsdk waits for.\n"));
        awaited->set_value({std::move(target), std::move(exchange)});
        awaited.reset();
      },
      [](const internal::HttpError& error) {
        return internal::TextReply(error.status(), std::string(error.what()) + "\n");
      });
}

bool LoginListener::Await(Runtime& runtime, bool pasted, std::chrono::minutes patience,
                          const std::stop_token& stop) const {
  static constexpr std::chrono::milliseconds kInterval(100);
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while ((pasted || listens()) && !stop.stop_requested() &&
         std::chrono::steady_clock::now() < deadline) {
    if (std::string line; pasted && StdinIsReadable()) {
      pasted = static_cast<bool>(std::getline(std::cin, line));
      if (internal::TrimToken(line).empty()) continue;
      if (FieldOf(line, "state") != state_)
        throw Error(code::kLoginFailed, "that is not the address at which this login ended");
      FinishMcpLogin(runtime, line, stop);
      return true;
    }
    if (!listens()) {
      std::this_thread::sleep_for(kInterval);
    } else if (redirect_.wait_for(kInterval) == std::future_status::ready) {
      const Redirect& redirect = redirect_.get();
      auto login = Result<McpLogin>::Of([&] { return FinishMcpLogin(runtime, redirect.target); });
      redirect.exchange->Send(
          login.ok() ? internal::TextReply(200, "You are logged in. You can close this page.\n")
                     : internal::TextReply(400, "The login failed.\n"));
      login.value();
      return true;
    }
  }
  return false;
}

}  // namespace runsdk::cli
