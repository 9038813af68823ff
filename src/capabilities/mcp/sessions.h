#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "capabilities/mcp/logins.h"
#include "capabilities/mcp/session.h"

namespace runsdk::internal::mcp {

// The sessions with one server: one for each identity that has logged in, and one for all others.
// They are made as needed, and made anew when they have ended. Any thread may use it.
class Sessions {
 public:
  // `on_change` hears that the tools may have changed.
  Sessions(Runtime& runtime, HttpClient& http, const McpServer& server,
           std::function<void()> on_change)
      : http_(http),
        server_(server),
        logins_(runtime, http, server),
        on_change_(std::move(on_change)) {}

  // Calls `work` again if it finds the session or the token expired, so it must have done nothing
  // then. Throws Trouble.
  Value With(const Identity& who, const std::stop_token& stop,
             const std::function<Value(Session&)>& work);
  Logins& logins() { return logins_; }
  // Whether a login could help.
  bool uses_oauth() const;
  // Ends the sessions of the identities whose tokens have been erased. A session keeps its token in
  // memory, and may use it to listen for changes.
  void EndErased();
  void Close();

 private:
  struct Slot {
    CancellableLock lock;
    // These two are under the mutex.
    std::shared_ptr<Session> session;
    Clock::time_point used;
    // The last start that failed, which stands for a moment.
    std::optional<Trouble> trouble;
    Clock::time_point failed;
  };

  void EndIfErased(const Identity& who);
  std::shared_ptr<Slot> SlotOf(const std::optional<Identity>& who);
  std::shared_ptr<Session> Get(Slot& slot, const std::string& token, const std::stop_token& stop);
  std::shared_ptr<Session> Open(Slot& slot, const std::string& token, const std::stop_token& stop);

  HttpClient& http_;
  const McpServer& server_;
  Logins logins_;
  const std::function<void()> on_change_;
  // It is cleared for a server that exits at a request that it does not know.
  std::atomic<bool> probes_ = !server_.handshake;
  std::mutex mutex_;
  std::map<std::optional<Identity>, std::shared_ptr<Slot>> slots_;
  bool closed_ = false;
};

}  // namespace runsdk::internal::mcp
