#pragma once

#include <memory>
#include <optional>
#include <string>

#include "server/auth/access_control.h"

namespace runsdk::server {

struct ServerOptions {
  std::string address = "127.0.0.1";
  // 0 is any that is free.
  int port = 0;
  AccessOptions access{};
  int64_t max_body_bytes = int64_t{8} << 20;
  // As the runtime has it.
  int64_t retention_ms = 0;
  // Where new requests are announced, and what signs that.
  std::string webhook_url{};
  std::string webhook_secret{};
  // Besides the runtime's own. An app gets those that its owner has granted.
  FunctionSet functions{};
};

// Makes options into those of a runtime for a server.
RuntimeOptions ForServer(RuntimeOptions options);

// The API, the inbox and the apps, on the public API of runsdk. See docs/serve.md.
class Server {
 public:
  // Takes its port. Throws INVALID_OPTION.
  Server(Runtime& runtime, const ServerOptions& options);
  // Lets what is under way end for a few seconds, and closes the runtime.
  ~Server();
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  // Where it listens, and where people find it.
  std::string local_url() const;
  std::string url() const;
  std::string login_url() const;
  // A link that signs an admin in once: at the first start, and whenever there is no admin.
  std::optional<std::string> FirstLink(const std::string& name);

  void Start();

 private:
  struct Parts;

  std::unique_ptr<Parts> parts_;
};

}  // namespace runsdk::server
