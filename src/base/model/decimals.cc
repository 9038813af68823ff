#include "base/model/decimals.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <compare>
#include <span>
#include <string>

#include "base/text/identifier.h"
#include "base/value/parts.h"
#include "runsdk/convert.h"

namespace runsdk::internal {
namespace {

// The number 0.DIGITS times ten to the power `point`. `digits` has no leading or trailing zero.
struct Decimal {
  bool negative = false;
  int64_t point = 0;
  std::string digits{};
};

std::optional<Decimal> ReadDecimal(std::string_view text) {
  const auto take = [&](char c) {
    const bool found = text.starts_with(c);
    if (found) text.remove_prefix(1);
    return found;
  };
  Decimal decimal{.negative = take('-')};
  const auto take_digits = [&] {
    for (; !text.empty() && IsDigit(text[0]); text.remove_prefix(1)) decimal.digits += text[0];
  };
  take_digits();
  decimal.point = std::ssize(decimal.digits);
  if (take('.')) take_digits();
  if (decimal.digits.empty()) return std::nullopt;
  if (take('e') || take('E')) {
    take('+');
    int32_t exponent = 0;
    const auto read = std::from_chars(text.data(), text.data() + text.size(), exponent);
    if (read.ec != std::errc()) return std::nullopt;
    text = {read.ptr, text.data() + text.size()};
    decimal.point += exponent;
  }
  if (!text.empty()) return std::nullopt;
  const size_t first = decimal.digits.find_first_not_of('0');
  if (first == std::string::npos) return Decimal();
  decimal.digits = decimal.digits.substr(first, decimal.digits.find_last_not_of('0') + 1 - first);
  decimal.point -= static_cast<int64_t>(first);
  return decimal;
}

Value NumberFor(const Value& string, bool only_exact) {
  const auto text = string.As<std::string>();
  const std::optional<Decimal> exact = ReadDecimal(text);
  double number = 0;
  if (!exact || std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc())
    return string;
  if (number == 0) return 0;
  const Decimal written = ReadDecimal(Value(number).text()).value();
  const auto size =
      std::tie(exact->point, exact->digits) <=> std::tie(written.point, written.digits);
  if (std::is_eq(size)) return number;
  if (only_exact) return string;
  return std::nextafter(number, std::is_gt(size) ? 2 * number : 0);
}

Places Sorted(Places places) {
  std::ranges::sort(places);
  return places;
}

// `places` must be sorted, and each must have at least `depth` steps.
Value WithNumbers(const Value& value, std::span<const std::vector<std::string>> places,
                  size_t depth, bool only_exact) {
  if (places.empty()) return value;
  const Value::Kind kind = value.kind();
  if (places[0].size() == depth)
    return kind == Value::Kind::kString ? NumberFor(value, only_exact) : value;
  const auto below = [&](std::string_view step, const Value& part) {
    const auto step_of = [&](const auto& place) { return std::string_view(place[depth]); };
    return WithNumbers(part, std::ranges::equal_range(places, step, {}, step_of), depth + 1,
                       only_exact);
  };
  if (kind == Value::Kind::kObject) return MapMembers(value, below);
  if (kind != Value::Kind::kArray) return value;
  return MapElements(value,
                     [&](size_t at, const Value& one) { return below(std::to_string(at), one); });
}

}  // namespace

std::optional<int64_t> Millionths(std::string_view text, int64_t most) {
  const std::optional<Decimal> decimal = ReadDecimal(text);
  if (!decimal || decimal->negative) return std::nullopt;
  const int64_t length = std::ssize(decimal->digits);
  const int64_t whole = std::max<int64_t>(decimal->point + 6, 0);
  int64_t amount = 0;
  for (int64_t i = 0; i < whole; ++i) {
    if (amount > most / 10) return most;
    amount = (amount * 10) + (i < length ? decimal->digits[static_cast<size_t>(i)] - '0' : 0);
  }
  return std::min(amount + (length > whole ? 1 : 0), most);
}

Value WithDecimalsAsNumbers(const Value& arguments, const Places& places) {
  return WithNumbers(arguments, Sorted(places), 0, false);
}

Value WithExactDecimalsAsNumbers(const Value& arguments, const Places& places) {
  return WithNumbers(arguments, Sorted(places), 0, true);
}

}  // namespace runsdk::internal
