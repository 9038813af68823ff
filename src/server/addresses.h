#pragma once

#include <optional>
#include <string>

#include "server/server_record.h"

namespace runsdk::server {

// Where people reach a server.
struct ServerAddress {
  std::string url{};
  // Whether the URL was given with --url. If not, it may work only on the server's own machine.
  bool is_public = false;
  Time seen_at{};
  // Whether apps have origins of their own at this URL.
  std::optional<bool> has_app_origins{};
};
RUNSDK_STRUCT(ServerAddress, url, is_public, seen_at, has_app_origins)

// Keeps the address of a running server in the store, so that a command can make links to that
// server. Each method blocks.
class AddressRecord {
 public:
  AddressRecord(Runtime& runtime, std::string url, bool is_public, bool has_app_origins);

  // Writes the record, if that is due.
  void Poll();
  // Does not throw.
  void Remove() const { record_.Remove(); }

 private:
  ServerRecord<ServerAddress> record_;
  ServerAddress address_;
};

// Returns the URL of a server that is running on the store. It prefers a public URL, and then the
// server that was seen last.
std::optional<std::string> UrlOfRunningServer(Runtime& runtime);

// Whether a server that is running on the store gives apps no origins of their own.
bool HasServerWithoutAppOrigins(Runtime& runtime);

}  // namespace runsdk::server
