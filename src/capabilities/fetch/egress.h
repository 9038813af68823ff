#pragma once

// Which endpoint a request is for, and what that says of it. Nothing here has any I/O.

#include <optional>
#include <string>
#include <vector>

#include "capabilities/fetch/request.h"
#include "runsdk/http.h"

namespace runsdk::internal {

// A path as the laxest server would read it: decoded again and again, in any case, with either
// slash, and without parameters or empty steps. Nothing if that would leave its folder.
std::optional<std::string> LoosePath(std::string path);

// An endpoint that has been checked.
struct Route {
  // Throws INVALID_OPTION.
  explicit Route(Endpoint given);

  Verdict::Kind VerdictOn(Effect effect) const;

  Endpoint endpoint;
  // With `wildcard`, the host is what a host must end in.
  Url prefix;
  bool wildcard = false;
  std::string loose_path;
  std::vector<Network> networks;
};

struct Ruling {
  // Null if it is denied.
  const Route* route = nullptr;
  Effect effect = Effect::kWrite;
  Verdict verdict{};
};

class Egress {
 public:
  explicit Egress(const std::vector<Endpoint>& endpoints);

  Ruling Judge(const FetchRequest& request) const;
  // What a script may do, for it to read.
  std::string Description() const;

 private:
  // The narrowest first.
  std::vector<Route> routes_;
};

}  // namespace runsdk::internal
