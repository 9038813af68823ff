#pragma once

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace runsdk::internal {

// One of IPv4 is held as IPv6 maps it, so that it has one form.
struct Address {
  // With or without brackets.
  static std::optional<Address> Parse(std::string text);
  static std::optional<Address> Of(const sockaddr& socket);

  std::array<uint8_t, 16> bytes{};
};

struct Network {
  // As in "10.0.0.0/8", or one address.
  static std::optional<Network> Parse(const std::string& text);

  bool Has(const Address& address) const;

  Address base{};
  int bits = 128;
};

// Whether it is on the public internet, or in one of the networks that are named.
bool MayConnect(const Address& address, std::span<const Network> named);

}  // namespace runsdk::internal
