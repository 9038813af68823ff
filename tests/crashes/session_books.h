#pragma once

// Keeps the truth about a World's session up to date, and checks the store's pointer against it.
// Each function throws if a promise is broken.

#include "crashes/world.h"

namespace runsdk::test::crashes {

inline constexpr char kSession[] = "talk";

// Call these when the store has committed the change. Each run has its own id as a label.
void NoteStartInSession(World& world, const internal::Header& header);
void NoteEndInSession(World& world, const internal::Append& append);

// Call it once every run has ended.
void CheckSession(World& world);

}  // namespace runsdk::test::crashes
