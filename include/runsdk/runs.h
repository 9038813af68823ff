#pragma once

// Stored runs, as those who look after them see them. See docs/fleet.md.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runsdk/export.h"
#include "runsdk/outcome.h"
#include "runsdk/reflect.h"
#include "runsdk/value.h"

namespace runsdk {

// How a run was started, and where it stands.
struct RUNSDK_EXPORT RunInfo {
  std::string run_id{};
  std::string application{};
  std::string scope{};
  std::string principal{};
  std::vector<std::string> roles{};
  std::string source{};
  Value input{};
  Value metadata{};
  Time started_at{};
  // The id of the run that it is a fork of, or empty.
  std::string forked_from{};
  Outcome outcome{};

  // As in Outcome::ToValue.
  Value ToValue() const;
};

enum class RunState : uint8_t {
  // Under way, or cut off and waiting to be taken up again.
  kRunning,
  kPaused,
  // Workers have given up on it. Resume it or cancel it.
  kSetAside,
  kCompleted,
  // For good.
  kFailed,
};
RUNSDK_ENUM(RunState, "running", "paused", "set_aside", "completed", "failed")

struct RunQuery {
  std::optional<std::string> run_id{};
  std::optional<std::string> application{};
  std::optional<std::string> scope{};
  std::optional<std::string> idempotency_key{};
  std::optional<RunState> state{};
  // All, if not set.
  std::optional<int64_t> limit{};
  // The id of the last run of the page before.
  std::string after{};
  bool newest_first = false;
};

// What is known of a run without reading its journal.
struct RUNSDK_EXPORT RunSummary {
  std::string run_id{};
  std::string application{};
  std::string scope{};
  RunState state = RunState::kRunning;
  Time started_at{};
  // When a worker is to take it up, unless something else happens first.
  std::optional<Time> due_at{};
  std::optional<Time> ended_at{};
  // Why it was set aside.
  std::optional<Failure> error{};

  // As in Outcome::ToValue.
  Value ToValue() const;
};

struct ForkOptions {
  // That of the run.
  std::string scope{};
  // Which of its pauses, from 1. By default, the one that it is in.
  std::optional<int64_t> pause{};
};

struct PruneOptions {
  // How long ago a run must have ended. It must be set.
  std::optional<int64_t> older_than_ms{};
  // All, if not set.
  std::optional<std::string> application{};
};

struct ResealReport {
  // How many rows were sealed anew.
  int64_t resealed = 0;
  // How many are damaged, or have a key that the runtime lacks. They stay as they are.
  int64_t unreadable = 0;
};
RUNSDK_STRUCT(ResealReport, resealed, unreadable)

}  // namespace runsdk
