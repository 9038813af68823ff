#pragma once

#include <string>

#include "capabilities/openapi/operation.h"
#include "runsdk/value.h"

namespace runsdk::internal::openapi {

struct WrittenBody {
  std::string media_type{};
  std::string bytes{};
};

// The same value always gives the same bytes. Throws ValueMismatch.
WrittenBody WriteBody(const Body& body, const Value& value);

}  // namespace runsdk::internal::openapi
