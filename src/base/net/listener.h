#pragma once

#include <functional>
#include <memory>
#include <string>

#include "server/http.h"

namespace runsdk::server {

// HTTP/1.1 on one thread, which waits for no client. When connections or the bodies on their way in
// are too many, those go first that have been longest about a request.
class Listener {
 public:
  // Is called on that thread with each whole request, and so must not block.
  using Handler = std::function<void(Incoming, std::shared_ptr<Exchange>)>;

  // Port 0 is any that is free. Throws INVALID_OPTION.
  Listener(const std::string& address, int port, int64_t max_body_bytes);
  // No Exchange may be left by then.
  ~Listener();
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  int port() const;
  void Start(Handler handler);
  void StopAccepting();
  // Gives the replies that are on their way a moment, and closes every connection.
  void Stop();

 private:
  class State;
  class Connection;

  std::unique_ptr<State> state_;
};

}  // namespace runsdk::server
