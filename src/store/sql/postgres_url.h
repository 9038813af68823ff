#pragma once

#include <map>
#include <string>

namespace runsdk::internal::sql {

// The parsed URL of a PostgreSQL store.
struct PostgresUrl {
  // Throws INVALID_STORE, with a message that holds no part of a password.
  static PostgresUrl Parse(const std::string& url);

  // The store's name for messages. It contains no password.
  std::string name;
  // Connection settings by libpq's keywords, with our defaults added.
  std::map<std::string, std::string> settings;
};

}  // namespace runsdk::internal::sql
