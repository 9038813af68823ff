#pragma once

#include <curl/curl.h>

#include <memory>

#include "base/net/http_client.h"

namespace runsdk::internal {

// One HTTP request and its response, on an easy handle of libcurl. Only HttpClient uses this class.
class Transfer {
 public:
  Transfer(HttpRequest request, HttpClient::OnData on_data, HttpClient::OnEnd on_end)
      : request_(std::move(request)), on_data_(std::move(on_data)), on_end_(std::move(on_end)) {}
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;

  const HttpRequest& request() const { return request_; }
  // Null until Prepare has been called.
  CURL* handle() const { return easy_.get(); }

  // Sets up the handle. Returns false if the request has a header that cannot be sent.
  bool Prepare();
  // Passes the response to `on_end`. `error` is empty if the whole response arrived.
  void End(const std::string& error, bool timed_out = false);

 private:
  using List = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

  static curl_socket_t OnSocket(void* given, curlsocktype, curl_sockaddr* address);
  static int OnConnected(void* given, char* address, char*, int, int);
  static size_t OnHeaderLine(char* bytes, size_t, size_t size, void* given);
  static size_t OnBody(char* bytes, size_t, size_t size, void* given);
  bool Admits(const std::optional<Address>& address);

  HttpRequest request_;
  HttpClient::OnData on_data_;
  HttpClient::OnEnd on_end_;
  HttpResponse response_;
  bool admitted_ = false;
  bool refused_ = false;
  bool has_head_ = false;
  List headers_{nullptr, curl_slist_free_all};
  List resolved_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, void (*)(CURL*)> easy_{nullptr, curl_easy_cleanup};
};

}  // namespace runsdk::internal
