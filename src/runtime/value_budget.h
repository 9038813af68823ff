#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "base/os/fair_queue.h"
#include "base/os/loop.h"
#include "isolate/memory_budget.h"
#include "runtime/result_sizes.h"

namespace runsdk::internal {

// Bounds the memory that the application itself spends on the values of attempts under way: their
// journals, the arguments that are arriving from tasks, and the results that calls are expected to
// give. The allowance for these is an eighth of the tasks' budget, or a sixteenth in a runtime that
// keeps the text of journals.
//
// An attempt cannot give its values back, so it waits before it takes more. Waiting attempts could
// block each other for good, so one at a time is exempt from the allowance until it ends. Used only
// on the loop.
class ValueBudget {
  using Clock = std::chrono::steady_clock;
  // Why a share waits. Only one that waits for room is in line for an exemption.
  enum class Refusal : uint8_t { kNone, kPace, kRoom };

 public:
  // One attempt's part of the budget.
  class Share {
   public:
    // After a refusal, `retry` is called shortly. It must not destroy any share.
    Share(ValueBudget& budget, std::string scope, std::function<void()> retry)
        : budget_(budget), scope_(std::move(scope)), retry_(std::move(retry)) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;

    // Whether the task's present turn may bring `bytes` in all, now.
    bool MayReceive(int64_t bytes);
    // What the turn brought is now in a journal of this size, or was dropped.
    void EndTurn(int64_t journal_bytes);
    // Whether a call may begin. `journal_limit` is the most that the run could record.
    bool MayCall(uint32_t call, const std::string& function, bool is_approved,
                 int64_t journal_limit);
    // Tells the size of the journal, and which calls may still give a result.
    void Update(int64_t journal_bytes, const std::function<bool(uint32_t)>& is_under_way);
    // Gives everything back. A share that was used must be closed before it is destroyed.
    void Close();

   private:
    friend class ValueBudget;

    // The bytes that this share counts towards the total, or would count with `more` bytes.
    int64_t Charge(int64_t more = 0) const;
    int64_t MostInAll(int64_t growth) const;
    bool MayGrow(int64_t bytes);
    void Change(int64_t& part, int64_t bytes);

    ValueBudget& budget_;
    std::string scope_;
    std::function<void()> retry_;
    int64_t journal_ = 0;
    int64_t incoming_ = 0;
    // The sum of `expected_by_call_`.
    int64_t expected_ = 0;
    std::map<uint32_t, int64_t> expected_by_call_;
    Clock::time_point last_large_call_;
    // The calls under way whose functions had given no result when they began.
    std::map<uint32_t, std::string> blind_calls_;
    // The share's place in line, from its first refusal until a retry in which it is refused
    // nothing.
    FairQueue::Ticket ticket_ = 0;
    Refusal refusal_ = Refusal::kNone;
    bool is_exempt_ = false;
  };

  // A runtime with a store or keys keeps the text of each journal, and so copies values more often.
  ValueBudget(Loop& loop, const MemoryBudget& memory, bool keeps_journals);

  // Gives a failure if the system could not take a turn that brings `bytes`, even by itself.
  std::optional<Failure> CheckTurn(int64_t bytes) const;
  ResultSizes& results() { return results_; }

 private:
  // Gives false, for the convenience of its callers.
  bool Refuse(Share& share, Refusal why);
  void Leave(Share& share);
  bool MayExempt(const Share& share) const;
  void Retry();

  const MemoryBudget& memory_;
  // How many bytes of memory are allowed for each byte of a value.
  const int64_t copies_;
  const int64_t allowance_;
  // What each attempt may have without being counted.
  const int64_t free_bytes_;
  int64_t total_ = 0;
  // The parts of the total that exempt shares have, and that each scope has.
  int64_t exempt_ = 0;
  std::unordered_map<std::string, int64_t> by_scope_;
  ResultSizes results_;
  FairQueue line_;
  FairQueue::Ticket next_ticket_ = 1;
  std::map<FairQueue::Ticket, Share*> waiting_;
  // When a share was last made exempt, or an exempt one ended.
  Clock::time_point exemptions_changed_;
  Timer retry_;
};

}  // namespace runsdk::internal
