#include "capabilities/openapi/operation.h"

#include "base/net/url.h"
#include "base/text/strings.h"

namespace runsdk::internal::openapi {

std::string BareMediaType(std::string_view type) {
  return LowerCase(Trim(type.substr(0, type.find(';'))));
}

bool IsJsonMediaType(std::string_view type) {
  const std::string bare = BareMediaType(type);
  return bare.ends_with("/json") || bare.ends_with("+json");
}

bool IsTextMediaType(std::string_view type) {
  const std::string bare = BareMediaType(type);
  if (bare.starts_with("image/")) return false;
  return bare.starts_with("text/") || bare.ends_with("/xml") || bare.ends_with("+xml") ||
         bare.ends_with("yaml") || bare.ends_with("json") || bare.ends_with("/jsonl") ||
         bare.ends_with("urlencoded");
}

}  // namespace runsdk::internal::openapi
