#include "capabilities/fetch/proxy.h"

#include <algorithm>
#include <ranges>

#include "base/net/address.h"
#include "base/os/system.h"
#include "base/text/encoding.h"
#include "runsdk/errors.h"

namespace runsdk::internal {
namespace {

std::string FirstVariable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = EnvironmentVariable(name)) return value;
  }
  return "";
}

bool IsExcepted(const std::string& host, std::string_view entry) {
  if (entry == "*") return true;
  const std::optional<Network> network = Network::Parse(std::string(entry));
  if (const auto address = Address::Parse(host)) return network && network->Has(*address);
  entry.remove_prefix(std::min(entry.find_first_not_of("*."), entry.size()));
  return host == entry || host.ends_with("." + std::string(entry));
}

}  // namespace

Proxies::Proxies(const std::string& option) : http_(option), https_(option) {
  if (option == "env") {
    // Not HTTP_PROXY, which a request can set for a CGI program.
    http_ = FirstVariable({"http_proxy"});
    https_ = FirstVariable({"https_proxy", "HTTPS_PROXY"});
    except_ = LowerCase(FirstVariable({"no_proxy", "NO_PROXY"}));
  } else if (!option.empty() && option.find("://") == std::string::npos) {
    throw Error(code::kInvalidOption, R"(a proxy is a URL, or "env")");
  }
}

std::string Proxies::For(const Url& url) const {
  for (const auto entry : except_ | std::views::split(',')) {
    if (IsExcepted(url.host, TrimToken({entry.begin(), entry.end()}))) return "";
  }
  return url.is_https() ? https_ : http_;
}

}  // namespace runsdk::internal
