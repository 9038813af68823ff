#include "base/net/transfer.h"

#include "base/net/url.h"
#include "base/os/streams.h"
#include "base/os/system.h"
#include "base/text/strings.h"
#include "base/text/utf8.h"

namespace runsdk::internal {

bool Transfer::Prepare() {
  const auto append = [](List& list, const std::string& line) {
    list.reset(curl_slist_append(list.release(), line.c_str()));
  };
  for (const auto& [name, value] : request_.headers) {
    if (!IsHeaderName(name) || !IsHeaderValue(value)) return false;
    append(headers_, name + (value.empty() ? ";" : ": " + value));
  }
  // These two keep libcurl from adding its own.
  append(headers_, "Expect:");
  append(headers_, "Content-Type:");
  if (!request_.resolved.empty()) append(resolved_, "+" + request_.resolved);
  easy_.reset(curl_easy_init());
  const auto set = [&](CURLoption option, auto value) {
    curl_easy_setopt(handle(), option, value);
  };
  set(CURLOPT_URL, request_.url.c_str());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_PROXY, request_.proxy.c_str());
  set(CURLOPT_NOPROXY, "");
  set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  set(CURLOPT_RESOLVE, resolved_.get());
  if (!request_.url.starts_with("http:") || !request_.proxy.empty()) {
    const char* authorities =
        request_.ca_file.empty() ? SystemCertificateFile() : request_.ca_file.c_str();
    set(CURLOPT_CAINFO, authorities);
    set(CURLOPT_CAPATH, static_cast<char*>(nullptr));
    set(CURLOPT_PROXY_CAINFO, authorities);
    set(CURLOPT_PROXY_CAPATH, static_cast<char*>(nullptr));
  }
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_USERAGENT, "runsdk/" RUNSDK_VERSION);
  set(CURLOPT_TCP_KEEPALIVE, 1L);
  set(CURLOPT_TIMEOUT_MS, request_.timeout_ms);
  // A server may work for long, but one that cannot be reached must not take all that time.
  set(CURLOPT_CONNECTTIMEOUT_MS, int64_t{30'000});
  set(CURLOPT_FRESH_CONNECT, request_.at_most_once ? 1L : 0L);
  set(CURLOPT_FORBID_REUSE, request_.at_most_once ? 1L : 0L);
  set(CURLOPT_HTTPHEADER, headers_.get());
  const std::string& method = request_.method;
  set(CURLOPT_CUSTOMREQUEST, method.c_str());
  set(CURLOPT_NOBODY, method == "HEAD" ? 1L : 0L);
  if (!request_.body.empty() || method == "POST" || method == "PUT" || method == "PATCH") {
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
    set(CURLOPT_POSTFIELDS, request_.body.data());
  }
  set(CURLOPT_OPENSOCKETFUNCTION, &OnSocket);
  set(CURLOPT_OPENSOCKETDATA, this);
  set(CURLOPT_PREREQFUNCTION, &OnConnected);
  set(CURLOPT_PREREQDATA, this);
  set(CURLOPT_HEADERFUNCTION, &OnHeaderLine);
  set(CURLOPT_HEADERDATA, this);
  set(CURLOPT_WRITEFUNCTION, &OnBody);
  set(CURLOPT_WRITEDATA, this);
  return true;
}

bool Transfer::Admits(const std::optional<Address>& address) {
  const bool admits = !request_.networks || (address && MayConnect(*address, *request_.networks));
  (admits ? admitted_ : refused_) = true;
  return admits;
}

curl_socket_t Transfer::OnSocket(void* given, curlsocktype, curl_sockaddr* address) {
  if (!static_cast<Transfer*>(given)->Admits(Address::Of(address->addr))) return CURL_SOCKET_BAD;
  return OpenSocket(address->family, address->socktype, address->protocol);
}

// The connection may have been opened for a request that had other networks.
int Transfer::OnConnected(void* given, char* address, char*, int, int) {
  Transfer& self = *static_cast<Transfer*>(given);
  if (!self.Admits(Address::Parse(address))) return CURL_PREREQFUNC_ABORT;
  self.response_.sent = true;
  return CURL_PREREQFUNC_OK;
}

size_t Transfer::OnHeaderLine(char* bytes, size_t, size_t size, void* given) {
  Transfer& self = *static_cast<Transfer*>(given);
  HttpResponse& response = self.response_;
  // What follows is trailers.
  if (self.has_head_) return size;
  self.has_head_ = size <= 2 && response.status >= 200;
  const std::string line = Excerpt({bytes, size}, size * 3);
  if (const size_t space = line.find(' ');
      line.starts_with("HTTP/") && space != std::string::npos) {
    char* rest = nullptr;
    response.headers.clear();
    response.status = static_cast<int>(std::strtol(&line[space], &rest, 10));
    response.status_text = Trim(rest);
  } else if (const size_t colon = line.find(':');
             colon != std::string::npos && IsHeaderName(line.substr(0, colon))) {
    const std::string name = LowerCase(line.substr(0, colon));
    std::string& value = response.headers[name];
    if (name == "location") value.clear();
    if (!value.empty()) value += name == "set-cookie" ? "\n" : ", ";
    value += Trim(line.substr(colon + 1));
  }
  return size;
}

size_t Transfer::OnBody(char* bytes, size_t, size_t size, void* given) {
  Transfer& self = *static_cast<Transfer*>(given);
  self.response_.body.append(bytes, size);
  if (self.response_.body.size() <= self.request_.max_body_bytes &&
      (!self.on_data_ || self.on_data_(self.response_)))
    return size;
  self.response_.error = "the response is too large";
  self.response_.fault = HttpResponse::Fault::kTooLarge;
  return CURL_WRITEFUNC_ERROR;
}

void Transfer::End(const std::string& error, bool timed_out) {
  if (response_.error.empty()) response_.error = error;
  if (timed_out) response_.fault = HttpResponse::Fault::kTimeout;
  if (refused_ && !admitted_) response_.fault = HttpResponse::Fault::kAddress;
  on_end_(std::move(response_));
}

}  // namespace runsdk::internal
