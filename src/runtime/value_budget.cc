#include "runtime/value_budget.h"

#include <algorithm>
#include <utility>

namespace runsdk::internal {
namespace {

using namespace std::chrono_literals;

constexpr int64_t kRetryValuesMs = 5;
// This part of the allowance, or 64 KiB, is what each attempt may have without being counted.
constexpr int64_t kFreePart = 512;
// An attempt with up to this part of the allowance is modest.
constexpr int64_t kModestPart = 16;
// Calls of a function that has given no result yet start as if each were to give this much.
constexpr int64_t kBlindCallBytes = kDefaultLimits.value_bytes;
// What the values of one more attempt can come to under the default limits, with their copies.
constexpr int64_t kRoomForExemption = 4 * kDefaultLimits.journal_bytes;

}  // namespace

bool ValueBudget::Share::MayReceive(int64_t bytes) {
  if (!MayGrow(bytes - incoming_)) return false;
  Change(incoming_, bytes);
  return true;
}

void ValueBudget::Share::EndTurn(int64_t journal_bytes) {
  Change(incoming_, 0);
  Change(journal_, journal_bytes);
}

bool ValueBudget::Share::MayCall(uint32_t call, const std::string& function, bool is_approved,
                                 int64_t journal_limit) {
  if (expected_by_call_.contains(call) || blind_calls_.contains(call)) return true;
  const auto bytes = budget_.results_.Guess(scope_, function, budget_.allowance_ / kModestPart);
  if (!bytes) {
    // Requests that are opened together are stored together.
    if (!is_approved && budget_.results_.IsHeldByRules(function)) return true;
    if (!budget_.results_.BeginBlindCall(
            function, std::max<int64_t>(budget_.allowance_ / kBlindCallBytes, 1)))
      return budget_.Refuse(*this, Refusal::kPace);
    blind_calls_[call] = function;
    return true;
  }
  if (*bytes < ResultSizes::kLeastBytes) return true;
  // Even an exempt attempt has no more calls under way than it could record the results of. Those
  // calls may be waiting for a later one, so one more starts each second.
  if (expected_ > 0 && expected_ + *bytes > std::max(journal_limit, budget_.allowance_) &&
      Clock::now() - last_large_call_ < 1s)
    return budget_.Refuse(*this, Refusal::kPace);
  if (!MayGrow(*bytes)) return false;
  expected_by_call_[call] = *bytes;
  last_large_call_ = Clock::now();
  Change(expected_, expected_ + *bytes);
  return true;
}

void ValueBudget::Share::Update(int64_t journal_bytes,
                                const std::function<bool(uint32_t)>& is_under_way) {
  Change(journal_, journal_bytes);
  std::erase_if(expected_by_call_, [&](const auto& call) {
    if (is_under_way(call.first)) return false;
    Change(expected_, expected_ - call.second);
    return true;
  });
  std::erase_if(blind_calls_, [&](const auto& call) {
    if (is_under_way(call.first)) return false;
    budget_.results_.EndBlindCall(call.second);
    return true;
  });
}

void ValueBudget::Share::Close() {
  Change(incoming_, 0);
  Update(0, [](uint32_t) { return false; });
  budget_.Leave(*this);
  if (!std::exchange(is_exempt_, false)) return;
  budget_.line_.End(scope_);
  budget_.exemptions_changed_ = Clock::now();
}

int64_t ValueBudget::Share::Charge(int64_t more) const {
  return std::max<int64_t>(journal_ + incoming_ + expected_ + more - budget_.free_bytes_, 0);
}

// The less an attempt and its scope have, the further they may take the total. So large attempts
// cannot shut out modest ones, nor can one scope shut out another.
int64_t ValueBudget::Share::MostInAll(int64_t growth) const {
  const int64_t allowance = budget_.allowance_;
  const int64_t modest = allowance / kModestPart;
  const auto scope = budget_.by_scope_.find(scope_);
  if ((scope == budget_.by_scope_.end() ? 0 : scope->second) + growth <= modest)
    return 2 * allowance;
  if (Charge() + growth <= modest) return allowance * 3 / 2;
  // The attempts that are large already must have room to end.
  return Charge() > modest ? allowance : allowance / 2;
}

bool ValueBudget::Share::MayGrow(int64_t bytes) {
  const int64_t growth = Charge(bytes) - Charge();
  if (growth <= 0 || is_exempt_) return true;
  // To modest attempts, the exempt ones together count as no more than half the allowance.
  const bool is_modest = Charge() + growth <= budget_.allowance_ / kModestPart;
  const int64_t exempt =
      is_modest ? std::min(budget_.exempt_, budget_.allowance_ / 2) : budget_.exempt_;
  if (budget_.total_ - budget_.exempt_ + exempt + growth <= MostInAll(growth)) return true;
  budget_.Refuse(*this, Refusal::kRoom);
  if (!budget_.MayExempt(*this)) return false;
  is_exempt_ = true;
  budget_.exempt_ += Charge();
  ReturnFreedMemory();
  budget_.Leave(*this);
  budget_.line_.Start(scope_);
  budget_.exemptions_changed_ = Clock::now();
  return true;
}

void ValueBudget::Share::Change(int64_t& part, int64_t bytes) {
  const int64_t growth = Charge(bytes - part) - Charge();
  part = bytes;
  if (growth == 0) return;
  budget_.total_ += growth;
  if (is_exempt_) budget_.exempt_ += growth;
  int64_t& of_scope = budget_.by_scope_[scope_];
  of_scope += growth;
  if (of_scope == 0) budget_.by_scope_.erase(scope_);
}

ValueBudget::ValueBudget(Loop& loop, const MemoryBudget& memory, bool keeps_journals)
    : memory_(memory),
      copies_(keeps_journals ? 16 : 8),
      allowance_(memory.bytes() / copies_),
      free_bytes_(std::max(allowance_ / kFreePart, ResultSizes::kLeastBytes)),
      retry_(loop, [this] { Retry(); }) {}

// The values of a turn are recorded in one step, for which they are copied several times.
std::optional<Failure> ValueBudget::CheckTurn(int64_t bytes) const {
  const int64_t limit = memory_.system().limit();
  const int64_t most = limit / copies_;
  if (bytes <= most) return std::nullopt;
  return Failure{.code = code::kMemoryLimit,
                 .message = "the script passed more than " + std::to_string(most) +
                            " bytes to the host at once, which is the most where the memory is " +
                            std::to_string(limit) +
                            " bytes; await one large call before making the next"};
}

bool ValueBudget::Refuse(Share& share, Refusal why) {
  share.refusal_ = std::max(share.refusal_, why);
  if (share.ticket_ == 0) {
    share.ticket_ = next_ticket_++;
    waiting_[share.ticket_] = &share;
  }
  if (why == Refusal::kRoom) line_.Add(share.scope_, share.ticket_);
  if (!retry_.active()) retry_.Start(kRetryValuesMs);
  return false;
}

void ValueBudget::Leave(Share& share) {
  if (share.ticket_ == 0) return;
  line_.Remove(share.scope_, share.ticket_);
  waiting_.erase(std::exchange(share.ticket_, 0));
}

// An exempt attempt may be waiting for a slow function, or for a nested run that waits here. So
// another becomes exempt after a while, which doubles each time, and is long if memory is short.
bool ValueBudget::MayExempt(const Share& share) const {
  if (line_.First() != share.ticket_) return false;
  if (line_.running() == 0) return true;
  const auto waited = Clock::now() - exemptions_changed_;
  const int64_t factor = int64_t{1} << std::min<int64_t>(line_.running() - 1, 16);
  return waited >= 60s * factor ||
         (waited >= 1s * factor && memory_.system().Available() >= kRoomForExemption);
}

void ValueBudget::Retry() {
  for (const auto& [ticket, share] : std::map(waiting_)) {
    if (!waiting_.contains(ticket)) continue;
    share->refusal_ = Refusal::kNone;
    share->retry_();
    if (share->refusal_ == Refusal::kNone) Leave(*share);
    if (share->refusal_ == Refusal::kPace) line_.Remove(share->scope_, ticket);
  }
}

}  // namespace runsdk::internal
