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

// A place in an argument list that starts with one of these steps goes on with a parameter's
// position and its name. It lies in a last argument that gives that parameter by name. With
// kByNameIfObject the parameter takes no object, so such an argument is not itself the secret.
inline constexpr std::string_view kByName = "*";
inline constexpr std::string_view kByNameIfObject = "**";

// The paths of the secrets in a function's argument list, and in its result. At a list, a step that
// is not an index applies to every element.
struct SecretPlaces {
  Places args{};
  Places result{};
};
RUNSDK_STRUCT(SecretPlaces, args, result)

// Parses a function's `secret` option. Throws INVALID_OPTION for a path that can match nothing.
SecretPlaces SecretPlacesOf(const std::string& function, std::span<const std::string> names,
                            std::span<const std::string> marks);

// Replaces the parts at `places` with "[secret]", and calls `found` with each. If a value along a
// path has an unexpected shape, that whole value is redacted.
Value Redact(const Value& value, const Places& places,
             const std::function<void(const Value&)>& found = {});

// Like Redact, for arguments that have not passed a check, and so may hold a secret under an alias
// or a misspelt key. An object that lacks a secret's key is redacted entirely.
Value RedactUnchecked(const Value& args, const Places& places);

// Returns the arguments as people see them: by name, and with secrets redacted.
Value ShownArguments(std::span<const std::string> names, const SecretPlaces& secrets,
                     const Value& args);

// Remembers the secrets that a run has seen, and redacts them from free text such as logs.
class Scrubber {
 public:
  // Secrets shorter than `min_bytes` are not redacted, since they often occur in text by chance.
  explicit Scrubber(size_t min_bytes = 3) : min_bytes_(min_bytes) {}

  void Learn(const Value& value, const Places& places);
  std::string Scrub(std::string text) const;
  // Scrubs each string in the value.
  Value ScrubStrings(const Value& value) const;

  // A scrubber knows its secrets as pieces of bytes, which another scrubber can take over.
  const std::set<std::string, std::less<>>& pieces() const { return pieces_; }
  void AddPiece(std::string piece) { pieces_.insert(std::move(piece)); }
  // Returns the pieces that Scrub would redact in `text`.
  std::set<std::string_view> PiecesIn(std::string_view text) const;

 private:
  void LearnAll(const Value& secret);
  void LearnText(std::string_view text);
  size_t LongestAt(std::string_view text) const;
  size_t WholePieceAt(std::string_view text) const;
  size_t CutPieceAt(std::string_view text) const;

  size_t min_bytes_;
  // A long secret is split into short pieces, which bounds the work at each position of a text.
  std::set<std::string, std::less<>> pieces_;
};

}  // namespace runsdk::internal
