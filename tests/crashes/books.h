#pragma once

// Keeps the truth of a World up to date, and checks the store against it. Each function throws if a
// promise is broken.

#include <string>
#include <vector>

#include "crashes/world.h"

namespace runsdk::test::crashes {

// Call these when the store has committed the change.
void NoteAppend(World& world, const internal::Append& append);
void NoteDecision(World& world, const Request& request, const Decision& decision);
void NoteGrant(World& world, const std::string& grant_id, const std::string& run_id);
void NoteRevoked(World& world, const Revocation& revocation);
void NoteRestored(World& world, const Revocation& revocation);
void NoteLateResult(World& world, const std::string& run_id, const internal::TryOfCall& made);

// Whether a revocation in force covers calls of this function, or names this person.
bool IsFunctionRevoked(const World& world, std::string_view function);
bool IsPersonRevoked(const World& world, const std::string& person);

// Returns the requests that people can see. None may ask for a result that the store has.
std::vector<Request> PendingRequests(World& world);

// A run must know of every decision that it has yet to act on.
void CheckNews(World& world);

// `kept` has been taken from memory, and must be like the journal in the store.
void CheckKeptJournal(World& world, const internal::Journal& kept);

// Call these once every run has ended.
void CheckBooks(World& world);
void CheckReceipts(World& world);

}  // namespace runsdk::test::crashes
