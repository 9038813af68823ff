#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/net/address.h"

namespace runsdk::internal {

using Headers = std::map<std::string, std::string>;

bool IsHeaderName(std::string_view name);
bool IsHeaderValue(std::string_view value);

struct HttpRequest {
  std::string method = "GET";
  std::string url{};
  Headers headers{};
  std::string body{};
  // 0 for no limit.
  int64_t timeout_ms = 0;
  int64_t delay_ms = 0;
  size_t max_body_bytes = size_t{1} << 20;
  // It gets a connection of its own: if a used one breaks, libcurl sends the request again.
  bool at_most_once = false;
  // The limit on the body is then on what comes of that.
  bool decompress = false;
  // If set, it is sent only to an address that MayConnect allows with these.
  std::optional<std::vector<Network>> networks{};
  // In place of a look-up, as in "example.com:443:192.0.2.1,192.0.2.2".
  std::string resolved{};
  std::string proxy{};
  std::string ca_file{};
};

struct HttpResponse {
  enum class Fault : uint8_t { kOther, kTimeout, kTooLarge, kAddress };

  int status = 0;
  std::string status_text{};
  // By their names in lower case. Commas join those of one name, but line feeds those of
  // set-cookie.
  Headers headers{};
  std::string body{};
  // Why it did not come whole. It names no path and no header.
  std::string error{};
  Fault fault = Fault::kOther;
  // The server may have got the request.
  bool sent = false;

  bool ok() const { return error.empty() && status / 100 == 2; }
  std::string header(const std::string& name) const {
    return headers.contains(name) ? headers.at(name) : "";
  }
};

// Any number of transfers on one thread, where it also calls back. Any thread may use it. It speaks
// only http and https, verifies TLS, follows no redirect and takes no proxy from the environment.
class HttpClient {
 public:
  using Ticket = uint64_t;
  // Hears each time that the body has grown, and may take from it. False ends the transfer.
  using OnData = std::function<bool(HttpResponse&)>;
  using OnEnd = std::function<void(HttpResponse)>;

  HttpClient();
  ~HttpClient();
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;

  // `on_end` is called once, whatever happens: at once if the client is closed.
  Ticket Start(HttpRequest request, OnData on_data, OnEnd on_end);
  // Unless it has ended by then.
  void Cancel(Ticket ticket, int64_t delay_ms = 0);
  // Blocks.
  HttpResponse Fetch(HttpRequest request, const std::stop_token& stop = {});

  // Ends every transfer. Not for a callback.
  void Close();

 private:
  class Engine;

  std::mutex mutex_;
  Ticket next_ = 1;
  bool closed_ = false;
  // Made for the first transfer.
  std::unique_ptr<Engine> engine_;
};

}  // namespace runsdk::internal
