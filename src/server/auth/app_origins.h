#pragma once

#include <optional>
#include <string>

#include "server/http.h"

namespace runsdk::server {

// Names the origin that each app has to itself. Its host is the app's id under a wildcard domain,
// so a later app with the same name does not find what the browser stored for an earlier one.
class AppOrigins {
 public:
  // `domain` is that of --app-domain. `url` is the origin of --url, or empty. Throws
  // INVALID_OPTION.
  AppOrigins(const std::string& domain, const std::string& url, const std::string& local_url);

  // Whether apps have origins at the server's usual address. If not, their frames are opaque.
  bool enabled() const { return !domain_.empty(); }
  // Returns the origin of an app for the browser that sent `incoming` to the server's own origin.
  // A browser on another machine gets none under localhost.
  std::optional<std::string> OriginFor(const Incoming& incoming, const std::string& app_id) const;
  // Returns the id of the app to whose host `incoming` was sent, whether or not that app exists.
  std::optional<std::string> AppIdOf(const Incoming& incoming) const;

 private:
  const std::optional<internal::Url> url_;
  std::string domain_;
};

}  // namespace runsdk::server
