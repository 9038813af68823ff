#include "capabilities/http/client.h"

#include <curl/curl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <future>
#include <utility>

#include "base/crypto.h"
#include "base/identifier.h"
#include "base/utf8.h"
#include "capabilities/http/url.h"

namespace runsdk::internal {
namespace {

// The one that libcurl was built with is a path of the machine that built it.
const char* CertificateFile() {
  if (const char* named = secure_getenv("SSL_CERT_FILE"); named != nullptr && *named != '\0')
    return named;
  static constexpr std::array kPlaces{"/etc/ssl/certs/ca-certificates.crt",
                                      "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
                                      "/etc/ssl/cert.pem"};
  const auto* found =
      std::ranges::find_if(kPlaces, [](const char* path) { return access(path, R_OK) == 0; });
  return found == kPlaces.end() ? kPlaces[0] : *found;
}

size_t OnHeaderLine(char* bytes, size_t, size_t size, void* given) {
  HttpResponse& response = *static_cast<HttpResponse*>(given);
  const std::string line = Excerpt({bytes, size}, size * 3);
  if (const size_t space = line.find(' ');
      line.starts_with("HTTP/") && space != std::string::npos) {
    response.headers.clear();
    response.status = static_cast<int>(std::strtol(&line[space], nullptr, 10));
  } else if (const size_t colon = line.find(':'); colon != std::string::npos) {
    const size_t first = line.find_first_not_of(" \t\r\n", colon + 1);
    if (first == std::string::npos) return size;
    std::string& value = response.headers[LowerCase(line.substr(0, colon))];
    value += (value.empty() ? "" : ", ") +
             line.substr(first, line.find_last_not_of(" \t\r\n") + 1 - first);
  }
  return size;
}

}  // namespace

bool IsHeaderName(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char c) {
    return IsIdentifierPart(c) || std::string_view("!#%&'*+-.^`|~").find(c) != std::string::npos;
  });
}

bool IsHeaderValue(std::string_view value) {
  return std::ranges::all_of(value, [](char c) { return c == '\t' || (c >= ' ' && c <= '~'); });
}

struct HttpClient::Transfer {
  static size_t OnBody(char* bytes, size_t, size_t size, void* given) {
    Transfer& self = *static_cast<Transfer*>(given);
    self.response.body.append(bytes, size);
    if (self.response.body.size() <= self.request.max_body_bytes &&
        (!self.on_data || self.on_data(self.response)))
      return size;
    self.response.error = "the response is too large";
    return 0;
  }

  // Gives false for a header that cannot be sent.
  bool Prepare(Ticket ticket) {
    for (const auto& [name, value] : request.headers) {
      if (!IsHeaderName(name) || !IsHeaderValue(value)) return false;
      const std::string line = name + (value.empty() ? ";" : ": " + value);
      headers.reset(curl_slist_append(headers.release(), line.c_str()));
    }
    headers.reset(curl_slist_append(headers.release(), "Expect:"));
    number = ticket;
    easy.reset(curl_easy_init());
    const auto set = [&](CURLoption option, auto value) {
      curl_easy_setopt(easy.get(), option, value);
    };
    set(CURLOPT_PRIVATE, this);
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_PROXY, "");
    set(CURLOPT_CAINFO, CertificateFile());
    set(CURLOPT_CAPATH, static_cast<char*>(nullptr));
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_USERAGENT, "runsdk/" RUNSDK_VERSION);
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    set(CURLOPT_TIMEOUT_MS, request.timeout_ms);
    set(CURLOPT_FRESH_CONNECT, request.at_most_once ? 1L : 0L);
    set(CURLOPT_FORBID_REUSE, request.at_most_once ? 1L : 0L);
    set(CURLOPT_HTTPHEADER, headers.get());
    set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    if (request.method == "POST") {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
      set(CURLOPT_POSTFIELDS, request.body.data());
    }
    set(CURLOPT_HEADERFUNCTION, &OnHeaderLine);
    set(CURLOPT_HEADERDATA, &response);
    set(CURLOPT_WRITEFUNCTION, &OnBody);
    set(CURLOPT_WRITEDATA, this);
    return true;
  }

  HttpRequest request;
  OnData on_data;
  OnEnd on_end;
  Clock::time_point start_at;
  Clock::time_point cancel_at = Clock::time_point::max();
  Ticket number = 0;
  HttpResponse response{};
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers{nullptr, curl_slist_free_all};
  // Null until it has started.
  std::unique_ptr<CURL, void (*)(CURL*)> easy{nullptr, curl_easy_cleanup};
};

HttpClient::HttpClient() = default;

HttpClient::~HttpClient() { Close(); }

HttpClient::Ticket HttpClient::Start(HttpRequest request, OnData on_data, OnEnd on_end) {
  std::unique_lock lock(mutex_);
  if (closed_) {
    lock.unlock();
    on_end({.error = "the client is closed"});
    return 0;
  }
  if (multi_ == nullptr) {
    // OpenSSL is ours to start, so that it reads no configuration.
    static const CURLcode kStarted = (Sha256(""), curl_global_init(CURL_GLOBAL_DEFAULT));
    multi_ = kStarted == CURLE_OK ? curl_multi_init() : nullptr;
    if (multi_ == nullptr) throw std::runtime_error("cannot start libcurl");
  }
  if (!thread_.joinable()) thread_ = std::thread([this] { Work(); });
  const auto start_at = Clock::now() + std::chrono::milliseconds(request.delay_ms);
  new_[next_] = std::make_unique<Transfer>(std::move(request), std::move(on_data),
                                           std::move(on_end), start_at);
  curl_multi_wakeup(multi_);
  return next_++;
}

void HttpClient::Cancel(Ticket ticket, int64_t delay_ms) {
  const std::scoped_lock lock(mutex_);
  if (closed_ || multi_ == nullptr) return;
  cancelled_.emplace_back(ticket, Clock::now() + std::chrono::milliseconds(delay_ms));
  curl_multi_wakeup(multi_);
}

HttpResponse HttpClient::Fetch(HttpRequest request, const std::stop_token& stop) {
  const auto ended = std::make_shared<std::promise<HttpResponse>>();
  std::future<HttpResponse> response = ended->get_future();
  const Ticket ticket = Start(std::move(request), nullptr,
                              [ended](HttpResponse whole) { ended->set_value(std::move(whole)); });
  const std::stop_callback on_stop(stop, [&] { Cancel(ticket); });
  return response.get();
}

void HttpClient::Close() {
  {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(closed_, true) || multi_ == nullptr) return;
    curl_multi_wakeup(multi_);
  }
  if (thread_.joinable()) thread_.join();
  curl_multi_cleanup(multi_);
}

bool HttpClient::TakeOrders(Transfers& transfers) {
  const std::scoped_lock lock(mutex_);
  transfers.merge(new_);
  for (const auto& [ticket, time] : std::exchange(cancelled_, {})) {
    if (transfers.contains(ticket)) transfers[ticket]->cancel_at = time;
  }
  return !closed_;
}

void HttpClient::Work() {
  sigset_t pipe_signal{};
  sigaddset(&pipe_signal, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &pipe_signal, nullptr);
  Transfers transfers;
  while (TakeOrders(transfers)) {
    const auto now = Clock::now();
    auto next = now + std::chrono::hours(1);
    for (auto place = transfers.begin(); place != transfers.end();) {
      const Ticket ticket = place->first;
      Transfer& transfer = *(place++)->second;
      next = std::min({next, transfer.cancel_at, transfer.easy ? next : transfer.start_at});
      if (transfer.cancel_at <= now) {
        End(transfers, ticket, "it was cancelled");
      } else if (transfer.easy || transfer.start_at > now) {
        continue;
      } else if (transfer.Prepare(ticket)) {
        curl_multi_add_handle(multi_, transfer.easy.get());
      } else {
        End(transfers, ticket, "a header has characters that it may not have");
      }
    }
    int count = 0;
    curl_multi_perform(multi_, &count);
    while (const CURLMsg* done = curl_multi_info_read(multi_, &count)) {
      Transfer* transfer = nullptr;
      curl_easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, &transfer);
      const CURLcode result = done->data.result;
      End(transfers, transfer->number, result == CURLE_OK ? "" : curl_easy_strerror(result));
    }
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(std::max(next, now) - now);
    curl_multi_poll(multi_, nullptr, 0, static_cast<int>(wait.count()), nullptr);
  }
  while (!transfers.empty()) End(transfers, transfers.begin()->first, "the client was closed");
}

void HttpClient::End(Transfers& transfers, Ticket ticket, const std::string& error) {
  const std::unique_ptr<Transfer> transfer = std::move(transfers.extract(ticket).mapped());
  if (transfer->easy) {
    long bytes = 0;
    curl_easy_getinfo(transfer->easy.get(), CURLINFO_REQUEST_SIZE, &bytes);
    transfer->response.sent = bytes > 0 || transfer->response.status != 0;
    curl_multi_remove_handle(multi_, transfer->easy.get());
  }
  if (transfer->response.error.empty()) transfer->response.error = error;
  transfer->on_end(std::move(transfer->response));
}

}  // namespace runsdk::internal
