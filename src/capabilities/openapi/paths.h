#pragma once

// Path templates such as "/pets/{id}", and which operation a path belongs to.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "capabilities/openapi/listing.h"
#include "capabilities/openapi/operation.h"

namespace runsdk::internal::openapi {

// The names in the braces of a template. Throws Unsupported.
std::vector<std::string> ParametersInPath(std::string_view path);

// Sets the operation's `path` and `query` from a key of `paths`. Throws Unsupported for a path that
// could leave the operation's server.
void SetPath(std::string_view path, Operation& operation);

// The paths of all of a description's operations, including those that scripts do not get.
class PathIndex {
 public:
  PathIndex(const std::vector<Listed>& all, const std::string& space);

  // Returns the title of another operation that a server could take this request for. `own` is the
  // place of the operation that makes the request, and `path` is what follows the server's URL.
  std::optional<std::string> RivalOf(size_t own, const std::string& path) const;
  // Returns the title of a GET or a HEAD that a server could take this path for.
  std::optional<std::string> ReadAt(const std::string& path) const;

 private:
  struct Entry {
    std::string method;
    // In lower case, with a `*` for each parameter.
    std::string shape;
    std::vector<std::string> segments;
    std::string title;
    bool is_wanted;
  };

  static bool IsPreferred(const Entry& own, const Entry& rival);

  std::vector<Entry> entries_;
};

}  // namespace runsdk::internal::openapi
