#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/net/http_client.h"
#include "base/os/thread_pool.h"
#include "capabilities/fetch/egress.h"
#include "capabilities/fetch/proxy.h"
#include "runsdk/http.h"

namespace runsdk::internal {

// Sends the requests of host functions to their endpoints, with the endpoints' credentials. Any
// thread may use it.
class Fetcher {
 public:
  // Makes a result of a response that has been decompressed and scrubbed of credentials. A response
  // with an `error` has no body. A reader runs on another thread, and must not throw.
  using Reader = std::function<Value(const HttpResponse&, const std::string& url)>;

  // Throws INVALID_OPTION.
  explicit Fetcher(const HttpOptions& options);

  const Egress& egress() const { return egress_; }
  // A call also waits for its credential, and sends its request again if that is refused.
  int64_t call_timeout_ms() const {
    return FunctionOptions().timeout_ms + (2 * options_.timeout_ms);
  }

  // Makes one request, and follows no redirect. `ruling` is what egress() says of the request. The
  // call must be able to wait. Throws ScriptError, OutcomeUnknown or Suspended.
  Value Fetch(Call& call, const FetchRequest& request, const Ruling& ruling, const Reader& read);

 private:
  void SetWay(Call& call, const FetchRequest& request, const Route& route,
              HttpRequest& outgoing) const;
  Value Send(Call& call, const FetchRequest& request, const Route& route,
             const std::vector<std::string>& tokens, const Reader& read, HttpResponse& response);
  int64_t MaxBytes(const Call& call) const;
  void CheckArrived(const Call& call, const FetchRequest& request,
                    const HttpResponse& response) const;

  const HttpOptions options_;
  const Egress egress_;
  const Proxies proxies_;
  // Large bodies are read on these threads, so that they hold up no other transfer.
  ThreadPool large_bodies_{4};
  HttpClient client_;
};

}  // namespace runsdk::internal
