#pragma once

#include <string>
#include <string_view>

#include "checkpoint/journal.h"
#include "checkpoint/keyring.h"

namespace runsdk::internal {

// Seals the journal into a URL-safe token, together with the runs of its session that it follows.
std::string SealContinuation(const Keyring& keys, const Journal& journal, Millis expires_at,
                             const ScriptChain& earlier = {});

// Throws INVALID_CONTINUATION, CONTINUATION_EXPIRED, UNKNOWN_KEY or UNSUPPORTED_FORMAT.
Journal OpenContinuation(const Keyring& keys, std::string_view token, Millis now,
                         ScriptChain* earlier = nullptr);

}  // namespace runsdk::internal
