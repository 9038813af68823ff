#pragma once

#include <map>
#include <string>

namespace runsdk::internal::sql {

// What the URL of a PostgreSQL store says.
struct PostgresUrl {
  // Throws INVALID_STORE, with a message that holds no part of a password.
  static PostgresUrl Parse(const std::string& url);

  // What to call the store. It holds no password.
  std::string name;
  // By libpq's keywords, with our defaults.
  std::map<std::string, std::string> settings;
};

}  // namespace runsdk::internal::sql
