#include "server/addresses.h"

#include <algorithm>

namespace runsdk::server {
namespace {

constexpr char kAddressSpace[] = "serve addresses";

}  // namespace

AddressRecord::AddressRecord(Runtime& runtime, std::string url, bool is_public,
                             bool has_app_origins)
    : record_(runtime, kAddressSpace),
      address_{.url = std::move(url), .is_public = is_public, .has_app_origins = has_app_origins} {}

void AddressRecord::Poll() {
  if (!record_.is_due()) return;
  address_.seen_at = WallTime();
  record_.Write(address_);
}

std::optional<std::string> UrlOfRunningServer(Runtime& runtime) {
  const auto all = Space<ServerAddress>(runtime, kAddressSpace).Load();
  const auto best = std::ranges::max_element(all, {}, [](const Record<ServerAddress>& one) {
    return std::pair(one.data.is_public, one.data.seen_at);
  });
  return best == all.end() ? std::nullopt : std::optional(best->data.url);
}

bool HasServerWithoutAppOrigins(Runtime& runtime) {
  return std::ranges::any_of(
      Space<ServerAddress>(runtime, kAddressSpace).Load(),
      [](const Record<ServerAddress>& one) { return !one.data.has_app_origins.value_or(false); });
}

}  // namespace runsdk::server
