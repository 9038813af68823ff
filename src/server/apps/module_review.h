#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/apps/code.h"
#include "server/apps/findings.h"
#include "server/server_offer.h"

namespace runsdk::server {

// Whether two names or patterns, such as "files.read" and "files.*", have a function in common.
bool PatternsOverlap(std::string_view one, std::string_view other);

// Returns "PATH:LINE: " for the first place where `text` has `part`, or else "PATH: ".
std::string PlaceOfText(const std::string& path, std::string_view text, std::string_view part);

// Loads the server module without calling its `fetch`, and looks for calls of functions that the
// app will not have. Stand-ins answer the calls that the module makes while it loads. Whatever may
// be due to a stand-in, or to not knowing the server's `offer`, is never a fault.
void ReviewServerModule(Runtime& sandbox, const AppFiles& files,
                        const std::optional<ServerOffer>& offer, Findings& findings);

}  // namespace runsdk::server
