#include "runtime/value_budget.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace runsdk::internal {
namespace {

using namespace std::chrono_literals;

constexpr int64_t kRetryValuesMs = 5;
// An attempt never waits while it has less than this part of the allowance.
constexpr int64_t kFreePart = 512;
constexpr int64_t kLeastFreeBytes = 64 << 10;
// Until a function has given a result, its calls start no faster than results of this size could
// fill the allowance in this time.
constexpr int64_t kUnknownResultBytes = 2 * kMiB;
constexpr auto kUnknownResultTime = 250ms;
constexpr size_t kMaxKnownFunctions = 4096;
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

bool ValueBudget::Share::MayCall(uint32_t call, const std::string& function,
                                 int64_t journal_limit) {
  if (expected_by_call_.contains(call)) return true;
  const auto known = budget_.result_bytes_.find(function);
  if (known == budget_.result_bytes_.end())
    return budget_.MayCallUnknownFunction() || budget_.Refuse(*this, Refusal::kPace);
  const int64_t bytes = known->second;
  if (bytes < kLeastFreeBytes) return true;
  // This holds back an exempt attempt too.
  if (expected_ > 0 && expected_ + bytes > std::max(journal_limit, budget_.allowance_))
    return budget_.Refuse(*this, Refusal::kPace);
  if (!MayGrow(bytes)) return false;
  expected_by_call_[call] = bytes;
  Change(expected_, expected_ + bytes);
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
}

void ValueBudget::Share::Close() {
  for (int64_t* part : {&journal_, &incoming_, &expected_}) Change(*part, 0);
  expected_by_call_.clear();
  budget_.Leave(*this);
  if (!std::exchange(is_exempt_, false)) return;
  budget_.line_.End(scope_);
  // The allocator keeps what the large values have left, and the next attempt's are of other sizes.
  ReturnFreedMemory();
  budget_.exemptions_changed_ = Clock::now();
}

int64_t ValueBudget::Share::Charge(int64_t more) const {
  return std::max<int64_t>(journal_ + incoming_ + expected_ + more - budget_.free_bytes_, 0);
}

// The second half of the allowance is for attempts that are counted already, so that they can end.
bool ValueBudget::Share::MayGrow(int64_t bytes) {
  const int64_t growth = Charge(bytes) - Charge();
  const int64_t most = Charge() > 0 ? budget_.allowance_ : budget_.allowance_ / 2;
  if (growth <= 0 || is_exempt_ || budget_.total_ + growth <= most) return true;
  budget_.Refuse(*this, Refusal::kRoom);
  if (!budget_.MayExempt(*this)) return false;
  is_exempt_ = true;
  budget_.Leave(*this);
  budget_.line_.Start(scope_);
  budget_.exemptions_changed_ = Clock::now();
  return true;
}

void ValueBudget::Share::Change(int64_t& part, int64_t bytes) {
  budget_.total_ += Charge(bytes - part) - Charge();
  part = bytes;
}

ValueBudget::ValueBudget(Loop& loop, const MemoryBudget& memory)
    : memory_(memory),
      allowance_(memory.bytes() / 8),
      free_bytes_(std::max(allowance_ / kFreePart, kLeastFreeBytes)),
      retry_(loop, [this] { Retry(); }) {}

// The values of a turn are recorded in one step, for which they are copied several times.
std::optional<Failure> ValueBudget::CheckTurn(int64_t bytes, bool keeps_journal) const {
  const int64_t limit = memory_.system().limit();
  const int64_t most = limit / (keeps_journal ? 16 : 8);
  if (bytes <= most) return std::nullopt;
  return Failure{
      .code = code::kMemoryLimit,
      .message = "the script passed more than " + std::to_string(most) +
                 " bytes to host functions at once, which is the most where the memory is " +
                 std::to_string(limit) + " bytes; await one large call before making the next"};
}

void ValueBudget::NoteResult(const std::string& function, int64_t bytes) {
  if (result_bytes_.size() == kMaxKnownFunctions) result_bytes_.clear();
  const auto [known, is_new] = result_bytes_.try_emplace(function, 0);
  known->second = std::max(bytes, known->second / 2);
  if (is_new) unknown_calls_ = 0;
}

bool ValueBudget::MayCallUnknownFunction() {
  if (const Clock::time_point now = Clock::now(); now - unknown_since_ >= kUnknownResultTime) {
    unknown_since_ = now;
    unknown_calls_ = 0;
  }
  if (unknown_calls_ * kUnknownResultBytes >= allowance_) return false;
  ++unknown_calls_;
  return true;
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
  if (line_.Next(std::numeric_limits<int>::max()) != share.ticket_) return false;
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
