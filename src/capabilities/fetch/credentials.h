#pragma once

#include <string>
#include <vector>

#include "base/net/http_client.h"
#include "base/net/url.h"
#include "runsdk/http.h"

namespace runsdk::internal {

// Throws INVALID_OPTION.
void CheckCredential(const Credential& credential);

// Gives a token other than those that were `rejected`, or suspends the call for a login.
std::string RequireToken(const Endpoint& endpoint, Call& call,
                         const std::vector<std::string>& rejected);

// In the place of whatever the script has put there.
void AddToken(const Credential& credential, const std::string& token, Url& url, Headers& headers);

}  // namespace runsdk::internal
