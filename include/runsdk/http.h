#pragma once

// The standard `fetch` for scripts, limited to the endpoints that you name. See docs/http.md.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runsdk/export.h"
#include "runsdk/function.h"
#include "runsdk/rule.h"

namespace runsdk {

struct Token {
  // The token. If it is empty, the run pauses and a person is asked to log in.
  std::string value{};
  // Where to log in. Overrides Credential::login_url.
  std::string login_url{};
};

// Supplies the token for a request. It runs on a fiber, so it must wait only through its Call.
// `rejected` is the token that the server has just answered with 401, or empty.
using TokenCallback = std::function<Token(Call&, const std::string& rejected)>;

// A token that the host adds to each request to an endpoint, and redacts from each response, so
// that the script does not see it.
struct Credential {
  // The token's source. Set exactly one: an environment variable, the name of a Runtime::Secret, or
  // a callback. In a secret's name, {principal} and {scope} are replaced with the run's values.
  std::string env{};
  std::string secret{};
  TokenCallback callback{};
  // The header that carries the token, and the text before the token. The default is
  // "Authorization: Bearer TOKEN". Any other header has no prefix by default.
  std::string header{};
  std::optional<std::string> prefix{};
  // Alternatives to a header: send the token as this query parameter, or as this user's password in
  // basic authentication.
  std::string query{};
  std::optional<std::string> basic_user{};
  std::string login_url{};
};

// A set of URLs, and what scripts may do there.
struct Endpoint {
  // The URL prefix: scheme, host, port and whole path segments, so "/v1" covers "/v1/a" but not
  // "/v10". The host may be "*.example.com" or "*". If several endpoints match a URL, only the
  // narrowest applies.
  std::string url{};
  // The HTTP methods that scripts may use. If empty, any that `reads` or `writes` permits.
  std::vector<std::string> methods{};
  // The verdict for GET and HEAD.
  Verdict::Kind reads = Verdict::Kind::kAllow;
  // The verdict for other methods. By default they ask if `methods` names one of them, and are
  // denied otherwise.
  std::optional<Verdict::Kind> writes{};
  // Treats this exact URL as a GraphQL endpoint: a query is a read whatever its HTTP method, and
  // anything else is a write.
  bool graphql = false;
  // The loopback, private or link-local addresses that the host may resolve to, such as "10.1.2.3"
  // or "10.0.0.0/8". Not needed if the host is itself an address, or localhost.
  std::vector<std::string> addresses{};
  // Labels added to the endpoint's responses.
  std::vector<std::string> labels{};
  std::optional<Credential> credential{};
};

struct HttpOptions {
  std::vector<Endpoint> endpoints{};
  // The time limit for one request, up to the end of its response.
  int64_t timeout_ms = 600'000;
  // The size limit for a response body, after decompression.
  int64_t max_bytes = int64_t{8} << 20;
  // A file of certificate authorities to trust, instead of the system's or $SSL_CERT_FILE.
  std::string ca_file{};
  // A proxy's URL, or "env" to use $https_proxy, $http_proxy and $no_proxy. A proxy resolves host
  // names itself, so it must also refuse private addresses itself.
  std::string proxy{};
  // Resolves a host name to its addresses, instead of the system's resolver. It runs on a fiber, so
  // it must wait only through its Call.
  std::function<std::vector<std::string>(Call&, const std::string& host)> resolve{};
};

// Returns the `fetch` host function. Throws INVALID_OPTION.
RUNSDK_EXPORT FunctionSet Http(const HttpOptions& options);

}  // namespace runsdk
