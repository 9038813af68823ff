#include "server/addresses.h"

#include <algorithm>

#include "server/auth/hashes.h"
#include "server/log.h"

namespace runsdk::server {
namespace {

constexpr char kAddressSpace[] = "serve addresses";

}  // namespace

AddressRecord::AddressRecord(Runtime& runtime, std::string url, bool is_public,
                             bool has_app_origins)
    : addresses_(runtime, kAddressSpace),
      key_(RandomHex()),
      address_{.url = std::move(url), .is_public = is_public, .has_app_origins = has_app_origins} {}

void AddressRecord::Poll() {
  static constexpr std::chrono::milliseconds kInterval(20'000);
  const auto now = std::chrono::steady_clock::now();
  if (now < due_at_) return;
  address_.seen_at = WallTime();
  ItemChange change = addresses_.Put(key_, address_);
  change.ttl_ms = 3 * kInterval.count();
  addresses_.Apply({change});
  due_at_ = now + kInterval;
}

void AddressRecord::Remove() const {
  try {
    addresses_.Apply({addresses_.Remove(key_)});
  } catch (const Error& error) {
    Log(error.what());
  }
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
