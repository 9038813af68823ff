#pragma once

// Where an API's requests go, and how they carry its credential.

#include <string>

#include "capabilities/openapi/listing.h"
#include "capabilities/openapi/spec.h"
#include "runsdk/openapi.h"

namespace runsdk::internal::openapi {

// The options of a `fetch` that reaches only the URLs that the application gave. Throws
// INVALID_OPTION if it gave none.
HttpOptions HttpOptionsFor(Spec& spec, const OpenApiOptions& options);

// The URL for an operation's requests. It is always one that the application gave. Throws
// Unsupported if the operation is for a server that the application has not accepted.
std::string ServerFor(const Spec& spec, const Listed& listed, const OpenApiOptions& options);

}  // namespace runsdk::internal::openapi
