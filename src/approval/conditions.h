#pragma once

// Conditions on a call's named arguments, as used by policies and grants.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <variant>
#include <vector>

#include "approval/glob.h"
#include "base/model/argument_paths.h"
#include "runsdk/value.h"

namespace runsdk::internal {

// An argument as a condition sees it. Numbers are finite. std::monostate is any other value.
using Scalar = std::variant<std::monostate, double, std::string, bool>;
inline constexpr size_t kNumber = 1;
inline constexpr size_t kString = 2;
inline constexpr size_t kBoolean = 3;

Scalar ScalarOf(const Value& value);
// Names an alternative of Scalar for messages, such as "a number".
std::string_view NameOfType(size_t type);

// The argument paths that conditions refer to, by index. Each path is listed once, so that it is
// looked up once for each call.
using Paths = std::vector<std::string>;

// A test of one argument. All of its parts must hold.
struct Condition {
  size_t path = 0;
  // The type that the argument must have, as an index into Scalar.
  size_t type = 0;
  // The range includes both ends.
  double low = std::numeric_limits<double>::lowest();
  double high = std::numeric_limits<double>::max();
  // The argument must match some element of each list. An empty list always matches.
  std::vector<Scalar> one_of{};
  std::vector<std::string> globs{};
  bool negated = false;
  // The condition in words, such as "at most 100".
  std::string text{};
};

// A cheap prefilter made from one of a rule's conditions. It is small enough that a thousand rules
// are tried in a few microseconds.
struct Prefilter {
  size_t path = 0;
  // An index into Scalar, or 0 if the prefilter lets everything through.
  size_t type = 0;
  double low = 0;
  double high = 0;
  // A bit set with the hash bit (BitOf) of each value that may match.
  uint64_t choices = 0;
};

Prefilter SieveOf(const std::vector<Condition>& conditions);

// Evaluates conditions against the named arguments of one call, and caches each path's value.
class Lookup {
 public:
  // If `redacted` is set, an argument that reads "[secret]" is treated as unknown.
  Lookup(const Paths& paths, Value arguments, bool redacted = false)
      : paths_(paths),
        arguments_(std::move(arguments)),
        redacted_(redacted),
        found_(paths.size()) {}

  const Scalar& At(size_t path) { return Find(path).scalar; }
  Fit Test(const Condition& condition);
  Fit Test(const std::vector<Condition>& conditions);

  // If this returns true, the conditions that the prefilter was made from give kNo.
  bool IsSiftedOut(const Prefilter& prefilter) {
    if (prefilter.type == 0 || redacted_) return false;
    const Found& found =
        found_[prefilter.path].looked ? found_[prefilter.path] : Find(prefilter.path);
    if (found.scalar.index() != prefilter.type) return false;
    const auto* number = std::get_if<double>(&found.scalar);
    return (found.bit & prefilter.choices) == 0 ||
           (number != nullptr && (*number < prefilter.low || *number > prefilter.high));
  }

  // Explains the first condition whose result is `fit`, such as "amount is missing".
  std::string Explain(const std::vector<Condition>& conditions, Fit fit);
  // Describes a type mismatch, such as "amount is not a number".
  std::string Misfit(size_t path, size_t type);
  // Whether any lookup so far reached a redacted argument.
  bool met_secret() const { return met_secret_; }

 private:
  struct Found {
    bool looked = false;
    bool missing = false;
    bool plain_path = false;
    Scalar scalar{};
    uint64_t bit = 0;
  };

  const Found& Find(size_t path);

  const Paths& paths_;
  ArgumentPaths arguments_;
  bool redacted_;
  bool met_secret_ = false;
  std::vector<Found> found_;
};

// Describes conditions in words, such as `amount is at most 100 and currency is "EUR"`.
std::string TextOf(const std::vector<Condition>& conditions, const Paths& paths);

}  // namespace runsdk::internal
