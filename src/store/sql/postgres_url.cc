#include "store/sql/postgres_url.h"

#include <libpq-fe.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <string_view>

#include "base/os/system.h"
#include "base/text/utf8.h"
#include "runsdk/errors.h"

namespace runsdk::internal::sql {
namespace {

using ConnectionSettings = std::map<std::string, std::string>;

// Hosting providers put these parameters in their URLs for other clients: Prisma, asyncpg, pgx and
// node-postgres. None affects where data goes or how it is protected. An entry of the form
// key=value is ignored only with that value.
constexpr auto kIgnoredParameters = std::to_array<std::string_view>(
    {"pgbouncer", "connection_limit", "pool_timeout", "socket_timeout", "max_connection_lifetime",
     "max_idle_connection_lifetime", "statement_cache_size", "prepared_statement_cache_size",
     "statement_cache_capacity", "default_query_exec_mode", "pool_max_conns", "pool_min_conns",
     "uselibpqcompat", "supa", "workaround", "schema=public", "schema=runsdk"});

Error MalformedUrl() {
  return {code::kInvalidStore,
          "the store's URL is malformed. Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with "
          "%40 for @, %2F for /, %26 for & and %25 for % in the password"};
}

// Discards libpq's error message, which would quote the URL and so the password.
std::optional<ConnectionSettings> SettingsOf(const std::string& url) {
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  if (!options) return std::nullopt;
  ConnectionSettings settings;
  for (const auto* one = options.get(); one->keyword != nullptr; ++one) {
    if (one->val != nullptr) settings[one->keyword] = one->val;
  }
  return settings;
}

// As in libpq, a question mark in the password does not start the parameters.
size_t StartOfParameters(const std::string& url) {
  const size_t authority = url.find("://") + 3;
  const size_t end_of_user = url.find_first_of("@/", authority);
  const bool has_user = end_of_user != std::string::npos && url[end_of_user] == '@';
  return std::min(url.find('?', has_user ? end_of_user : authority), url.size());
}

// Throws for a parameter that neither we nor libpq know.
std::string WithoutIgnoredParameters(const std::string& url) {
  size_t at = StartOfParameters(url);
  std::string kept = url.substr(0, at) + "?";
  std::string previous_key;
  for (size_t end = 0; ++at < url.size(); at = end) {
    end = std::min(url.find('&', at), url.size());
    const std::string parameter = url.substr(at, end - at);
    const std::string key = parameter.substr(0, parameter.find('='));
    if (std::ranges::any_of(kIgnoredParameters,
                            [&](std::string_view one) { return one == key || one == parameter; }))
      continue;
    if (!SettingsOf("postgresql:///?" + parameter)) {
      // What looks like a parameter may be the rest of a password.
      if (url.find('@', at) != std::string::npos || SettingsOf("postgresql:///?" + key + "=x"))
        throw MalformedUrl();
      const std::string named = previous_key.ends_with("password") ? "after `" + previous_key + "`"
                                                                   : "`" + Excerpt(key, 100) + "`";
      throw Error(code::kInvalidStore, "the store's URL has a parameter " + named +
                                           " that neither runsdk nor libpq takes; remove it, or "
                                           "use libpq's parameter for the same purpose");
    }
    kept += parameter + "&";
    previous_key = key;
  }
  kept.pop_back();
  return kept;
}

// Does what libpq does for sslrootcert=system, but with the certificates of this machine.
void FindSystemCertificates(ConnectionSettings& settings) {
  const auto setting = [&](const char* keyword, const char* variable) -> std::string {
    if (const auto given = settings.find(keyword); given != settings.end()) return given->second;
    const char* value = EnvironmentVariable(variable);
    return value == nullptr ? "" : value;
  };
  if (setting("sslrootcert", "PGSSLROOTCERT") != "system") return;
  if (const std::string mode = setting("sslmode", "PGSSLMODE");
      !mode.empty() && mode != "verify-full") {
    throw Error(code::kInvalidStore,
                "the store's sslrootcert=system needs sslmode=verify-full, since anyone can get a "
                "certificate from the system's authorities");
  }
  settings["sslrootcert"] = SystemCertificateFile();
  settings["sslmode"] = "verify-full";
}

}  // namespace

PostgresUrl PostgresUrl::Parse(const std::string& url) {
  if (!url.starts_with("postgresql://") && !url.starts_with("postgres://"))
    throw Error(code::kInvalidStore,
                "a store is the path of a SQLite file, or a URL that starts with postgresql://");
  std::optional<ConnectionSettings> settings = SettingsOf(WithoutIgnoredParameters(url));
  if (!settings) throw MalformedUrl();
  const auto given = [&](const char* keyword) {
    return settings->contains(keyword) ? settings->at(keyword) : "";
  };
  const std::string port = given("port").empty() ? "" : ":" + given("port");
  const std::string name = "postgresql://" + given("host") + port + "/" + given("dbname");
  // An unescaped @ or / in the password makes the rest of it parse as the host, port or database.
  if (name.find('@') != std::string::npos ||
      port.find_first_not_of(":,0123456789") != std::string::npos)
    throw MalformedUrl();
  FindSystemCertificates(*settings);
  // insert() keeps any setting that the URL already has.
  settings->insert({{"connect_timeout", "5"},
                    {"keepalives_idle", "10"},
                    {"keepalives_interval", "5"},
                    {"keepalives_count", "3"},
                    {"gssencmode", "disable"},
                    {"fallback_application_name", "runsdk"},
                    {"client_encoding", "UTF8"}});
  return {.name = Excerpt(name, 500), .settings = std::move(*settings)};
}

}  // namespace runsdk::internal::sql
