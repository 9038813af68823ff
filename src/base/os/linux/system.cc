#include "base/os/system.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

namespace runsdk::internal {

const char* EnvironmentVariable(const char* name) { return secure_getenv(name); }

const char* SystemCertificateFile() {
  if (const char* named = EnvironmentVariable("SSL_CERT_FILE"); named != nullptr && *named != '\0')
    return named;
  static constexpr std::array kPlaces{"/etc/ssl/certs/ca-certificates.crt",
                                      "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
                                      "/etc/ssl/cert.pem"};
  const auto* found =
      std::ranges::find_if(kPlaces, [](const char* path) { return access(path, R_OK) == 0; });
  return found == kPlaces.end() ? kPlaces[0] : *found;
}

std::string OwnBinaryPath() {
  Dl_info info{};
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&OwnBinaryPath), &info, reinterpret_cast<void**>(&object),
          RTLD_DL_LINKMAP);
  // The main program has no name in the link map.
  const bool is_library = object != nullptr && object->l_name[0] != '\0';
  std::error_code ignored;
  return std::filesystem::canonical(is_library ? object->l_name : "/proc/self/exe", ignored);
}

}  // namespace runsdk::internal
