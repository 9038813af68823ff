#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "base/model/records.h"
#include "base/value/check.h"
#include "isolate/protocol.h"

namespace runsdk::internal {

// The most inputs that a shared task takes in one turn.
inline constexpr size_t kMaxInputsPerTurn = 1024;
// The most bytes that are read from a task at a time.
inline constexpr size_t kMaxReadBytes = 65536;

// Makes log lines and turn reports of the bytes from a task, trusting none of them. It holds no
// more than the run's limits allow, and refuses an oversized frame by its first bytes.
class TurnReader {
 public:
  struct NeedMore {};
  struct Logged {
    LogLine log;
    int line;
  };
  // Where the script says that it stands.
  struct Place {
    int line;
  };
  // After a Failure the task must be dropped.
  using Item = std::variant<NeedMore, Logged, Place, TurnReport, Failure>;

  // Only a shared task may report the results of several inputs.
  TurnReader(const ResolvedLimits& limits, size_t function_count, bool is_shared)
      : limits_(limits), function_count_(function_count), is_shared_(is_shared) {}

  // The task was given one more turn to take. At any other time it must be silent.
  void ExpectTurn(bool replayed = false) {
    ++turns_owed_;
    replaying_ = replayed;
  }
  bool expects_turn() const { return turns_owed_ > 0; }

  // The size of the turn's values so far, with all of a value that has only begun to arrive.
  int64_t announced_bytes() const { return report_bytes_ + awaited_bytes_; }

  void Feed(std::string_view bytes);
  Item Next();

 private:
  int LineOf(const Frame& frame) const;
  std::optional<Failure> CheckSize(const Frame& frame) const;
  CheckedText Check(std::string_view payload, int64_t max_depth) const;
  std::string TakePayload(size_t length);
  Item Take(const Frame& frame, std::string payload);
  Item TakeCall(const Frame& frame, std::string payload);
  Item TakeResult(const Frame& frame, std::string payload);
  Item EndTurn(const Frame& frame);
  Item TakeThrown(const Frame& frame, std::string payload, std::optional<Thrown>& place);

  ResolvedLimits limits_;
  size_t function_count_;
  bool is_shared_;
  std::string input_;
  size_t consumed_ = 0;
  int64_t turns_owed_ = 0;
  bool replaying_ = false;
  TurnReport report_;
  int64_t report_bytes_ = 0;
  // The length of the frame that is incomplete.
  int64_t awaited_bytes_ = 0;
  // The lines logged since the turn began, or since its last input ended.
  size_t logs_ = 0;
};

}  // namespace runsdk::internal
