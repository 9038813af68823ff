#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace runsdk::test {

// A TCP proxy on loopback that stands for the network between a store and its PostgresServer. It
// delays data by a fixed time each way, without limiting bandwidth, and counts round trips.
//
// Any thread may read the counts. Call the other methods from one thread at a time.
class DelayProxy {
 public:
  // `url` comes from PostgresServer. Throws if its host is not 127.0.0.1.
  explicit DelayProxy(const std::string& url, std::chrono::microseconds delay = {});
  ~DelayProxy();
  DelayProxy(const DelayProxy&) = delete;
  DelayProxy& operator=(const DelayProxy&) = delete;

  // The URL of the database through the proxy.
  const std::string& url() const { return url_; }

  // A round trip starts when a client sends for the first time, or for the first time since it last
  // received. So a pipeline of statements is one round trip. Closed connections still count.
  int64_t round_trips() const;
  // The count of each connection, in the order in which they were made.
  std::vector<int64_t> round_trips_by_connection() const;

  // The CPU time that the proxy has used since it was made or last restored. It must not be cut.
  double CpuSeconds();

  // Drops every connection, with the data on its way, and refuses new connections until Restore.
  void Cut();
  void Restore();

 private:
  const std::chrono::microseconds delay_;
  uint16_t server_port_ = 0;
  uint16_t port_ = 0;
  // A socket that never listens. It keeps the port from other programs while the proxy is cut.
  int reservation_ = -1;
  std::string url_;
  mutable std::mutex mutex_;
  std::vector<int64_t> round_trips_;
  std::jthread thread_;
};

}  // namespace runsdk::test
