#pragma once

// Finds out where to log in for a server. All of it blocks, and throws LOGIN_FAILED.

#include <stop_token>
#include <string>
#include <vector>

#include "base/net/http_client.h"
#include "runsdk/value.h"

namespace runsdk::internal::mcp {

struct LoginPlace {
  // What the tokens are to be for, and the scopes that it lists.
  std::string resource{};
  std::vector<std::string> scopes{};
  std::string issuer{};
  // Of the authorization server. Its endpoints are safe to use.
  Value metadata{};
};

LoginPlace DiscoverLoginPlace(HttpClient& http, const std::string& server_url,
                              const std::string& challenge, const std::stop_token& stop);

// From a WWW-Authenticate header; empty if it has none.
std::string ChallengeParameter(const std::string& challenge, const std::string& name);

struct JsonAnswer {
  int status = 0;
  // Undefined unless it is JSON.
  Value body{};
};
JsonAnswer FetchJson(HttpClient& http, HttpRequest request, const std::stop_token& stop);

[[noreturn]] void FailLogin(const std::string& why);

}  // namespace runsdk::internal::mcp
