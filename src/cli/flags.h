#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace runsdk::cli {

enum ExitStatus : uint8_t { kCompleted = 0, kFailed = 1, kMisuse = 2, kPaused = 3 };

// The command line, as it was typed.
struct Flags {
  std::string store;
  bool json = false;

  // run, types
  std::string file;
  std::optional<std::string> input;
  std::string read;
  std::string write;
  std::vector<std::string> limits;
  std::string time_zone = "UTC";
  std::string locale = "en-US";

  // show, resume, cancel
  std::string run_id;

  // approve, deny
  std::vector<std::string> requests;
  std::string action = "approve";
  std::optional<std::string> value;
  std::string reason;
  std::string by;

  // pending
  std::optional<std::string> scope;
  std::optional<int64_t> limit;
  std::string after;
};

}  // namespace runsdk::cli
