#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "server/auth/access_control.h"
#include "server/notify/notify_options.h"

namespace runsdk::server {

struct ServerOptions {
  std::string address = "127.0.0.1";
  // 0 picks a free port.
  int port = 0;
  AccessOptions access{};
  // A form with a file of 10 MiB fits, and in base64 it is still within a run's `value_bytes`.
  int64_t max_body_bytes = int64_t{11} << 20;
  // The limits of a request to an app whose body is large. Those not set are the runtime's.
  Limits upload_limits{};
  // Must equal the runtime's `retention_ms`.
  int64_t retention_ms = 0;
  NotifyOptions notify{};
  // Host functions in addition to the runtime's own. An app gets only the functions that its owner
  // has granted.
  FunctionSet functions{};
  // For a model on /mcp: gives a line for each MCP server whose tools are missing.
  std::function<std::string()> unavailable{};
  // Gives the names of the runtime's own functions, as ServerOffer::functions lists them.
  std::function<std::vector<std::string>()> tools{};
  // Whether the runtime offers npm packages.
  bool has_packages = false;
};

// Adds to `options` what the runtime of a server needs.
RuntimeOptions ForServer(RuntimeOptions options);

// Serves the HTTP API, the inbox and the apps. See docs/serve.md.
class Server {
 public:
  // Binds the port, but answers nothing until Start. Throws INVALID_OPTION.
  Server(Runtime& runtime, const ServerOptions& options);
  // Gives the attempts in progress a few seconds to end, and closes the runtime.
  ~Server();
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  // `local_url` is where the server listens. `url` is where people reach it, which differs behind a
  // proxy. The login of an MCP server redirects to `login_url`.
  std::string local_url() const;
  std::string url() const;
  std::string login_url() const;
  // Returns a link that signs an admin in once. There is a link only at the first start on a store,
  // or when the store has no admin.
  std::optional<std::string> FirstLink(const std::string& name);

  void Start();

 private:
  struct Parts;

  std::unique_ptr<Parts> parts_;
};

}  // namespace runsdk::server
