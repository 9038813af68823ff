#pragma once

// The `kv` and the `db` that every app has without asking.

#include <string_view>

#include "runsdk/runtime.h"
#include "server/apps/stored_apps.h"

namespace runsdk::server {

FunctionSet StorageOf(const App& app);
// Returns the same functions, for no app. Use them only for their names and signatures.
FunctionSet StorageOfApps();
// Whether a function of the server is out of every app's reach, because an app has its own `kv` or
// `db` under that name.
bool IsHiddenByStorage(std::string_view function);

// Blocks.
void EraseStorage(Runtime& runtime, const App& app);

}  // namespace runsdk::server
