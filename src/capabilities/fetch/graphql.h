#pragma once

#include "capabilities/fetch/request.h"

namespace runsdk::internal {

// Whether every operation in it is a query, for certain. What a server might read in another way,
// such as a persisted document or a second `query`, is not.
bool IsGraphqlQuery(const FetchRequest& request);

}  // namespace runsdk::internal
