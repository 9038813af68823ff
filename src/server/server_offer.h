#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "server/server_record.h"

namespace runsdk::server {

// What a server can give to an app.
struct ServerOffer {
  bool operator==(const ServerOffer&) const = default;

  // The names of its host functions. "NAME.*" stands for an MCP server whose tools are not known.
  std::vector<std::string> functions{};
  // Whether scripts can load npm packages.
  bool has_packages = false;
};
RUNSDK_STRUCT(ServerOffer, functions, has_packages)

// Keeps the offer of a running server in the store, so that any process can check a version of an
// app against it. Each method blocks.
class OfferRecord {
 public:
  OfferRecord(Runtime& runtime, std::function<ServerOffer()> describe);

  // Writes the record, if the offer has changed or the record must be renewed.
  void Poll();
  // Does not throw.
  void Remove() const { record_.Remove(); }

 private:
  ServerRecord<ServerOffer> record_;
  const std::function<ServerOffer()> describe_;
  ServerOffer written_;
};

// Returns all that any server on the store offers, or nothing if no server is running.
std::optional<ServerOffer> OfferOfRunningServers(Runtime& runtime);

}  // namespace runsdk::server
