#pragma once

// Conditions on named arguments, as policies and grants have them.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "approval/glob.h"
#include "runsdk/value.h"

namespace runsdk::internal {

// Numbers are finite. The first alternative stands for everything else.
using Scalar = std::variant<std::monostate, double, std::string, bool>;
inline constexpr size_t kNumber = 1;
inline constexpr size_t kString = 2;
inline constexpr size_t kBoolean = 3;

Scalar ScalarOf(const Value& value);
// As in "a number".
std::string_view NameOfType(size_t type);

// The paths that conditions are about. Each is kept once, so that it is looked up once for a call.
using Paths = std::vector<std::string>;

// All of its parts must hold.
struct Condition {
  size_t path = 0;
  // The index in Scalar of what it is about.
  size_t type = 0;
  // Both ends belong to the range.
  double low = std::numeric_limits<double>::lowest();
  double high = std::numeric_limits<double>::max();
  // Each is met by any of its elements, or if it is empty.
  std::vector<Scalar> one_of{};
  std::vector<std::string> globs{};
  bool negated = false;
  // As in "at most 100".
  std::string text{};
};

// A little of some conditions, small enough that a thousand are tried in a few microseconds.
struct Sieve {
  size_t path = 0;
  // 0 if it lets everything through.
  size_t type = 0;
  double low = 0;
  double high = 0;
  // The BitOf each value that may meet them.
  uint64_t choices = 0;
};

Sieve SieveOf(const std::vector<Condition>& conditions);

// The named arguments of one call, as conditions see them.
class Lookup {
 public:
  // With `redacted`, what reads "[secret]" is taken to be unknown.
  Lookup(const Paths& paths, Value arguments, bool redacted = false)
      : paths_(paths),
        arguments_(std::move(arguments)),
        redacted_(redacted),
        found_(paths.size()) {}

  const Scalar& At(size_t path) { return Find(path).scalar; }
  Fit Test(const Condition& condition);
  Fit Test(const std::vector<Condition>& conditions);

  // If so, its conditions give kNo.
  bool IsSiftedOut(const Sieve& sieve) {
    if (sieve.type == 0 || redacted_) return false;
    const Found& found = found_[sieve.path].looked ? found_[sieve.path] : Find(sieve.path);
    if (found.scalar.index() != sieve.type) return false;
    const auto* number = std::get_if<double>(&found.scalar);
    return (found.bit & sieve.choices) == 0 ||
           (number != nullptr && (*number < sieve.low || *number > sieve.high));
  }

  // Why the first condition that gives `fit` does so, as in "amount is missing".
  std::string Explain(const std::vector<Condition>& conditions, Fit fit);
  // As in "amount is not a number".
  std::string Misfit(size_t path, size_t type);
  // Whether it was asked for something that is redacted.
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
  Value arguments_;
  bool redacted_;
  bool met_secret_ = false;
  std::vector<Found> found_;
};

// As in `amount is at most 100 and currency is "EUR"`.
std::string TextOf(const std::vector<Condition>& conditions, const Paths& paths);

}  // namespace runsdk::internal
