#pragma once

// Each of these functions returns 64 hexadecimal digits. The store holds their results, so their
// definitions are part of its format.

#include <string>
#include <string_view>

#include "base/os/crypto.h"
#include "base/text/encoding.h"

namespace runsdk::server {

inline std::string RandomHex() { return internal::ToHex(internal::RandomBytes(32)); }

inline std::string MacOf(std::string_view key, std::string_view bytes) {
  return internal::ToHex(internal::HmacSha256(key, bytes));
}

inline std::string HashOf(std::string_view bytes) { return MacOf("runsdk serve", bytes); }

}  // namespace runsdk::server
