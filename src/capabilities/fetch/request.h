#pragma once

#include <string>

#include "base/net/http_client.h"
#include "base/net/url.h"
#include "runsdk/value.h"

namespace runsdk::internal {

// The one argument of `fetch`, as it is both judged and sent.
struct FetchRequest {
  // Of a list of arguments. It takes what ToArguments gives. Throws ValueMismatch.
  static FetchRequest Read(const Value& args);
  Value ToArguments() const;

  std::string BodyBytes() const;
  // As in "GET https://example.com/a", without the query.
  std::string Brief() const;

  std::string method{};
  Url url{};
  // By their names in lower case.
  Headers headers{};
  // A string, bytes, or undefined.
  Value body{};
};

// Whether a header of this name, in lower case, would be sent if a script set it.
bool IsHeaderForScripts(const std::string& name);

// In capitals. Throws ValueMismatch for one that no script may use.
std::string MethodNamed(const std::string& text);
bool IsReadingMethod(const std::string& method);

}  // namespace runsdk::internal
