#pragma once

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

namespace runsdk::internal {

// The file of the authorities that this machine trusts. The path that our OpenSSL and libcurl were
// built with is one of the machine that built them.
inline const char* SystemCertificateFile() {
  if (const char* named = secure_getenv("SSL_CERT_FILE"); named != nullptr && *named != '\0')
    return named;
  static constexpr std::array kPlaces{"/etc/ssl/certs/ca-certificates.crt",
                                      "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
                                      "/etc/ssl/cert.pem"};
  const auto* found =
      std::ranges::find_if(kPlaces, [](const char* path) { return access(path, R_OK) == 0; });
  return found == kPlaces.end() ? kPlaces[0] : *found;
}

}  // namespace runsdk::internal
