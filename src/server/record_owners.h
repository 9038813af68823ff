#pragma once

#include "runsdk/runsdk.h"

namespace runsdk::server {

// Gives an owner to each of the server's records that has none, as the items of store format 1 do,
// so that Runtime::Erase finds the records. It does this once for a store, and blocks. If it is cut
// off, the next call starts again.
void RecordOwners(Runtime& runtime);

}  // namespace runsdk::server
