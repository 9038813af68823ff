#pragma once

// Marks what the shared library exports. Everything else is hidden.
#define RUNSDK_EXPORT __attribute__((visibility("default")))
