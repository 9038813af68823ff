#pragma once

#include <optional>
#include <string>

#include "server/auth/tokens.h"

namespace runsdk::server {

// Lets a browser use one app on that app's origin, where the inbox's cookie does not go. The shell
// gets a pass from the server and hands it to the app's origin, which keeps it in a cookie.
struct AppPass {
  // Returns the pass as text for a cookie, signed with the secret of its app.
  std::string Signed(const std::string& secret) const;
  // Returns nothing if the text was not signed with this secret, or if the pass has expired.
  static std::optional<AppPass> Read(const std::string& text, const std::string& secret);

  // The origin of the shell, which alone may frame the app.
  std::string shell{};
  // The pass works only as long as this does.
  Credential credential{};
  Time expires_at{};
};
RUNSDK_STRUCT(AppPass, shell, credential, expires_at)

}  // namespace runsdk::server
