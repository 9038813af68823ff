#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/model/schema_refs.h"
#include "runsdk/errors.h"
#include "runsdk/value.h"

namespace runsdk::internal::openapi {

// Says why one operation has to be left out.
class Unsupported : public Error {
 public:
  explicit Unsupported(const std::string& reason) : Error(code::kInvalidOption, reason) {}
};

// Whether OpenApiOptions::spec is a description itself, and not its path.
bool IsSpecText(std::string_view spec);

// A description of an API. Only its outline has been checked, so any part may be malformed.
class Spec {
 public:
  // Takes OpenApiOptions::spec. Throws INVALID_OPTION.
  explicit Spec(const std::string& spec);

  // A member of the top level, or `undefined`.
  Value operator[](std::string_view key) const;
  bool is_swagger() const { return is_swagger_; }
  size_t size() const { return root_.text().size(); }

  // The part that a reference names. Nothing outside the description is ever read: such a reference
  // throws Unsupported, as does one that leads nowhere.
  Value Target(const std::string& reference);
  // Follows `$ref` until it comes to a part without one. Throws Unsupported.
  Value Followed(Value part);

 private:
  Value root_;
  std::map<std::string, Value, std::less<>> members_;
  SchemaRefs refs_;
  bool is_swagger_ = false;
};

}  // namespace runsdk::internal::openapi
