#include "base/model/limits.h"

#include <algorithm>
#include <array>
#include <string>

#include "base/value/check.h"

namespace runsdk::internal {
namespace {

struct Spec {
  const char* name;
  std::optional<int64_t> Limits::* given;
  int64_t ResolvedLimits::* resolved;
  int64_t min;
  int64_t max;
  const char* code;
  const char* excess;
};

constexpr int64_t kYearMs = int64_t{365} * 24 * 3600 * 1000;
constexpr int64_t kMaxCount = 100'000'000;

#define RUNSDK_LIMIT(name) #name, &Limits::name, &ResolvedLimits::name
// The byte limits keep every text below V8's longest string, and the depth leaves room for the
// journal entry around a value.
constexpr std::array<Spec, 11> kSpecs = {{
    {RUNSDK_LIMIT(cpu_ms), 1, kYearMs, code::kCpuLimit, "used too much CPU time"},
    {RUNSDK_LIMIT(wall_ms), 1, kYearMs, code::kTimeLimit, "ran for too long"},
    {RUNSDK_LIMIT(memory_bytes), 8 * kMiB, 16384 * kMiB, code::kMemoryLimit, "ran out of memory"},
    {RUNSDK_LIMIT(source_bytes), 1, 64 * kMiB, code::kSizeLimit, "is too long"},
    {RUNSDK_LIMIT(value_bytes), 64, 256 * kMiB, code::kSizeLimit, "is too large"},
    {RUNSDK_LIMIT(value_depth), 1, 1000, code::kSizeLimit, "is nested too deeply"},
    {RUNSDK_LIMIT(log_bytes), 0, 256 * kMiB, code::kSizeLimit, "logged too much"},
    {RUNSDK_LIMIT(calls), 0, kMaxCount, code::kCallLimit, "made too many calls"},
    {RUNSDK_LIMIT(concurrent_calls), 1, kMaxCount, code::kCallLimit, "ran too many calls at once"},
    {RUNSDK_LIMIT(timers), 0, kMaxCount, code::kCallLimit, "had too many timers fire"},
    {RUNSDK_LIMIT(journal_bytes), 1024, 768 * kMiB, code::kSizeLimit, "recorded too much data"},
}};
#undef RUNSDK_LIMIT

}  // namespace

ResolvedLimits Resolve(const ResolvedLimits& base, const Limits& overrides) {
  ResolvedLimits result = base;
  for (const Spec& spec : kSpecs) {
    const std::optional<int64_t>& given = overrides.*spec.given;
    if (!given) continue;
    if (*given < spec.min || *given > spec.max) {
      throw Error(code::kInvalidOption, std::string("the limit ") + spec.name + " must be from " +
                                            std::to_string(spec.min) + " to " +
                                            std::to_string(spec.max) + ", not " +
                                            std::to_string(*given));
    }
    result.*spec.resolved = *given;
  }
  return result;
}

Failure Exceeded(const ResolvedLimits& limits, int64_t ResolvedLimits::* limit,
                 std::string_view subject, int line) {
  const Spec& spec = *std::ranges::find(kSpecs, limit, &Spec::resolved);
  return {.code = spec.code,
          .message = std::string(subject) + " " + spec.excess + ": the limit " + spec.name +
                     " is " + std::to_string(limits.*limit),
          .line = line};
}

bool IsLimitCode(std::string_view code) {
  return std::ranges::any_of(kSpecs, [&](const Spec& spec) { return spec.code == code; });
}

std::optional<Failure> CheckFits(const Value& value, const ResolvedLimits& limits,
                                 std::string_view subject) {
  if (std::ssize(value.text()) > limits.value_bytes) {
    return Exceeded(limits, &ResolvedLimits::value_bytes, subject);
  }
  if (value.is_undefined()) return std::nullopt;
  try {
    CheckValueText(value.text(), limits.value_depth, limits.value_bytes);
    return std::nullopt;
  } catch (const Error& error) {
    return Failure{.code = error.code() == code::kSizeLimit ? error.code() : code::kNotSerializable,
                   .message = std::string(subject) + " cannot cross: " + error.what()};
  }
}

}  // namespace runsdk::internal
