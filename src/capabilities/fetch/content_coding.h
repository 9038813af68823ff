#pragma once

// Decompresses the body of a response. libcurl could do that too, but it fails the whole transfer
// for a coding that it does not know, where the standard `fetch` gives the bytes as they came.

#include <cstddef>

#include "base/net/http_client.h"

namespace runsdk::internal {

// The value of Accept-Encoding.
inline constexpr char kAcceptedCodings[] = "gzip, deflate";

// Undoes the response's Content-Encoding. Returns false, and leaves the body alone, if any of its
// codings is unknown. A body that is damaged or grows beyond `max_bytes` sets the response's
// `error`.
bool DecodeContent(HttpResponse& response, size_t max_bytes);

}  // namespace runsdk::internal
