#include "store/budgets.h"

#include <limits>

namespace runsdk::internal {
namespace {

__extension__ using Total = unsigned __int128;

constexpr Millis kLatest = std::numeric_limits<Millis>::max();

Total Decode(const std::optional<TotalRow>& row) {
  Total total = 0;
  for (const char byte : row.value_or(TotalRow()).total)
    total = (total << 8) | static_cast<unsigned char>(byte);
  return total;
}

std::string Encode(Total total) {
  std::string bytes(sizeof(Total), '\0');
  for (size_t at = bytes.size(); at-- > 0; total >>= 8) bytes[at] = static_cast<char>(total);
  return bytes;
}

}  // namespace

int64_t SpentOf(Store& store, const std::vector<std::string>& accounts,
                std::optional<Millis> window_ms, Millis now) {
  Total spent = 0;
  for (const std::string& account : accounts) {
    const Total total = account.empty() ? 0 : Decode(store.FindTotal(account, kLatest));
    const bool has_window = total > 0 && window_ms;
    spent += total - (has_window ? Decode(store.FindTotal(account, now - *window_ms)) : 0);
  }
  return static_cast<int64_t>(std::min<Total>(spent, kMaxAmount));
}

bool Spend(Store& store, const std::vector<SharedCharge>& charges, Millis now) {
  for (const auto& [charge, limit, window_ms, former] : charges) {
    if (limit && AddAmounts(SpentOf(store, {charge.account, former}, window_ms, now),
                            charge.amount) > *limit)
      return false;
  }
  for (const auto& [charge, limit, window_ms, former] : charges) {
    const std::optional<TotalRow> last = store.FindTotal(charge.account, kLatest);
    // Totals must grow with time, even if this process's clock is behind another's.
    store.PutTotal(
        charge.account,
        {.time = last ? std::max(now, last->time) : now,
         .total = Encode(Decode(last) + static_cast<Total>(std::max<int64_t>(charge.amount, 0)))});
  }
  return true;
}

}  // namespace runsdk::internal
