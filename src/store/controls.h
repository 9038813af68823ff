#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "base/os/crypto.h"
#include "runsdk/errors.h"
#include "store/rows.h"

namespace runsdk::internal {

// What every call depends on, and what seldom changes: the revocations, and the key that signs. A
// process keeps a copy. The store has a random stamp that changes with them, so one small read
// shows whether the copy is current.
struct Controls {
  SigningKey SigningKeyOrThrow() const { return Result(signing_key).value(); }

  int64_t stamp = -1;
  // Indexed by RevocationRow::target.
  std::multimap<std::string, RevocationRow> revocations{};
  // An error if the key was sealed with a key that this runtime lacks.
  Result<SigningKey> signing_key{std::exception_ptr()};
};

}  // namespace runsdk::internal
