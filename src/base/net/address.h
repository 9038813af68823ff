#pragma once

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "runsdk/export.h"

namespace runsdk::internal {

// An IP address. An IPv4 address is held in its IPv6-mapped form (::ffff:a.b.c.d), so that both
// spellings compare equal.
struct Address {
  // Accepts the address with or without brackets, as in "[::1]" or "::1".
  RUNSDK_EXPORT static std::optional<Address> Parse(std::string text);
  static std::optional<Address> Of(const sockaddr& socket);

  std::array<uint8_t, 16> bytes{};
};

// A range of IP addresses.
struct Network {
  // Accepts CIDR notation, as in "10.0.0.0/8", or a single address.
  RUNSDK_EXPORT static std::optional<Network> Parse(const std::string& text);

  RUNSDK_EXPORT bool Has(const Address& address) const;

  Address base{};
  int bits = 128;
};

// Whether the address is on the public internet, or in one of the `named` networks.
bool MayConnect(const Address& address, std::span<const Network> named);

}  // namespace runsdk::internal
