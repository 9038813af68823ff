#pragma once

#include <functional>
#include <future>
#include <list>
#include <mutex>
#include <stop_token>
#include <string>

#include "runsdk/runsdk.h"

namespace runsdk::bridge {

// The MCP servers of a bridge's runtime. What blocks in C++ gets a thread here.
class Connections {
 public:
  explicit Connections(Runtime& runtime) : runtime_(runtime) {}
  ~Connections() { Close(); }
  Connections(const Connections&) = delete;
  Connections& operator=(const Connections&) = delete;

  // `options` is {servers, config, required, wait_ms}.
  void Connect(const Value& options, Callback<Value> done);
  void FinishLogin(const std::string& redirected_to, Callback<Value> done);
  Value Status();
  // Every callback has been called by the time that it returns.
  void Close();

 private:
  void Start(std::function<Value()> work, Callback<Value> done);

  Runtime& runtime_;
  std::stop_source closing_;
  std::mutex mutex_;
  std::list<McpServers> servers_;
  std::list<std::future<void>> jobs_;
};

}  // namespace runsdk::bridge
