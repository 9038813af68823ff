#include "base/net/address.h"

#include <arpa/inet.h>
#include <netinet/in.h>

#include <algorithm>
#include <charconv>
#include <cstring>

namespace runsdk::internal {
namespace {

Address Mapped(const void* four_bytes) {
  Address address;
  address.bytes[10] = address.bytes[11] = 0xFF;
  std::memcpy(&address.bytes[12], four_bytes, 4);
  return address;
}

template <size_t kCount>
std::array<Network, kCount> Networks(const char* const (&texts)[kCount]) {
  std::array<Network, kCount> networks;
  std::ranges::transform(texts, networks.begin(),
                         [](const char* text) { return Network::Parse(text).value(); });
  return networks;
}

bool IsIn(const Address& address, std::span<const Network> networks) {
  return std::ranges::any_of(networks, [&](const Network& one) { return one.Has(address); });
}

}  // namespace

std::optional<Address> Address::Parse(std::string text) {
  if (text.find('\0') != std::string::npos) return std::nullopt;
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  if (in_addr four{}; inet_pton(AF_INET, text.c_str(), &four) == 1) return Mapped(&four);
  if (Address six; inet_pton(AF_INET6, text.c_str(), six.bytes.data()) == 1) return six;
  return std::nullopt;
}

std::optional<Address> Address::Of(const sockaddr& socket) {
  if (socket.sa_family == AF_INET)
    return Mapped(&reinterpret_cast<const sockaddr_in&>(socket).sin_addr);
  if (socket.sa_family != AF_INET6) return std::nullopt;
  Address six;
  std::memcpy(six.bytes.data(), &reinterpret_cast<const sockaddr_in6&>(socket).sin6_addr, 16);
  return six;
}

std::optional<Network> Network::Parse(const std::string& text) {
  const size_t slash = text.find('/');
  const std::optional<Address> base = Address::Parse(text.substr(0, slash));
  if (!base) return std::nullopt;
  if (slash == std::string::npos) return Network{.base = *base};
  uint8_t bits = 0;
  const char* end = text.data() + text.size();
  const auto read = std::from_chars(text.data() + slash + 1, end, bits);
  const int all = bits + (text.find(':') == std::string::npos ? 96 : 0);
  if (read.ec != std::errc() || read.ptr != end || all > 128) return std::nullopt;
  return Network{.base = *base, .bits = all};
}

bool Network::Has(const Address& address) const {
  for (size_t at = 0; at < address.bytes.size(); ++at) {
    const int counted = std::clamp(bits - (static_cast<int>(at) * 8), 0, 8);
    if (((address.bytes.at(at) ^ base.bytes.at(at)) >> (8 - counted)) != 0) return false;
  }
  return true;
}

bool MayConnect(const Address& address, std::span<const Network> named) {
  static const auto kTranslated = Networks({"64:ff9b::/96"});
  static const auto kAssigned = Networks({"0.0.0.0/0", "2000::/3"});
  // IANA's special purposes, tunnels that can end anywhere, and the address of Azure's own
  // services.
  static const auto kSpecial =
      Networks({"0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "168.63.129.16",
                "169.254.0.0/16", "172.16.0.0/12", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24",
                "192.168.0.0/16", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24",
                "224.0.0.0/3", "2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20"});
  if (IsIn(address, named)) return true;
  const Address reached = IsIn(address, kTranslated) ? Mapped(&address.bytes[12]) : address;
  return IsIn(reached, kAssigned) && !IsIn(reached, kSpecial);
}

}  // namespace runsdk::internal
