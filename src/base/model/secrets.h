#pragma once

// Keeps the fields that functions mark as secret out of what is shown and recorded.

#include <functional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runsdk/function.h"
#include "runsdk/reflect.h"
#include "runsdk/value.h"

namespace runsdk::internal {

inline constexpr std::string_view kRedacted = "[secret]";

using Places = std::vector<std::vector<std::string>>;

// Paths into a function's list of arguments, and into its result. At a list, a step that is no
// position goes into every element.
struct SecretPlaces {
  Places args{};
  Places result{};
};
RUNSDK_STRUCT(SecretPlaces, args, result)

// Throws INVALID_OPTION for a mark that can lead to nothing.
SecretPlaces SecretPlacesOf(const std::string& function, std::span<const std::string> names,
                            std::span<const std::string> marks);

// Where a value is not of the shape that a path expects, all that is left of it is redacted.
// `found` is told of each part that is.
Value Redact(const Value& value, const Places& places,
             const std::function<void(const Value&)>& found = {});

// For arguments that have passed no check, and so may hold a secret under an alias or a misspelt
// key: an object that lacks the key of a secret is redacted whole.
Value RedactUnchecked(const Value& args, const Places& places);

// The arguments as people see them: by name, and without what is secret.
Value ShownArguments(std::span<const std::string> names, const SecretPlaces& secrets,
                     const Value& args);

// The secrets that a run has seen, to take them out of free text.
class Scrubber {
 public:
  // Shorter secrets are left in, since they are in many a text by chance.
  explicit Scrubber(size_t min_bytes = 3) : min_bytes_(min_bytes) {}

  void Learn(const Value& value, const Places& places);
  std::string Scrub(std::string text) const;
  // Scrubs each string in the value.
  Value ScrubStrings(const Value& value) const;

 private:
  void LearnAll(const Value& secret);
  void LearnText(std::string_view text);
  size_t LongestAt(std::string_view text) const;

  size_t min_bytes_;
  // A long secret is in several short pieces, which bounds the work at each place of a text.
  std::set<std::string, std::less<>> pieces_;
};

}  // namespace runsdk::internal
