#include "server/auth/app_origins.h"

namespace runsdk::server {
namespace {

using internal::Url;

constexpr size_t kAppIdDigits = 32;

bool IsDomainName(const std::string& name) {
  const std::string dotted = "." + name + ".";
  return name.size() <= 200 && dotted.find("..") == std::string::npos &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") == std::string::npos &&
         name.find_first_not_of("0123456789.") != std::string::npos;
}

}  // namespace

AppOrigins::AppOrigins(const std::string& domain, const std::string& url,
                       const std::string& local_url)
    : url_(Url::Parse(url)), domain_(LowerCase(domain)) {
  if (domain_ == "none") {
    domain_.clear();
    return;
  }
  if (domain_.empty()) {
    const std::optional<Url> local = Url::Parse(local_url);
    if (url.empty() && local && local->is_loopback()) domain_ = "localhost";
    return;
  }
  if (!IsDomainName(domain_))
    throw Error(code::kInvalidOption,
                "--app-domain takes a name such as apps.example.com, with no *, scheme or port");
  // Over plain HTTP, a browser keeps no cookie for a frame, and does not say who sent a request.
  if (!("." + domain_).ends_with(".localhost") && !(url_ && url_->is_https()))
    throw Error(code::kInvalidOption, "--app-domain needs a --url that starts with https://");
}

std::optional<std::string> AppOrigins::OriginFor(const Incoming& incoming,
                                                 const std::string& app_id) const {
  const std::optional<Url> server = url_ ? url_ : Url::Parse("http://" + incoming.Header("host"));
  if (!enabled() || !server || (!url_ && !server->is_loopback())) return std::nullopt;
  std::string origin = server->origin;
  return origin.replace(origin.find("//") + 2, server->host.size(), app_id + "." + domain_);
}

std::optional<std::string> AppOrigins::AppIdOf(const Incoming& incoming) const {
  const std::string host = LowerCase(incoming.Header("host"));
  if (!enabled() || host.find_first_not_of("0123456789abcdef") != kAppIdDigits ||
      host.substr(kAppIdDigits, host.find(':') - kAppIdDigits) != "." + domain_)
    return std::nullopt;
  return host.substr(0, kAppIdDigits);
}

}  // namespace runsdk::server
