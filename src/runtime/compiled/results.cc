#include "runtime/compiled/results.h"

#include <algorithm>
#include <utility>

namespace runsdk::internal {
namespace {

class OutcomeResults final : public Results {
 public:
  explicit OutcomeResults(Callback<std::vector<Outcome>> done) : done_(std::move(done)) {}

  void Begin(size_t count) override { outcomes_.resize(count); }
  void Take(size_t input, Outcome outcome) override { outcomes_[input] = std::move(outcome); }
  bool has_enough() const override { return false; }

  void End(const std::exception_ptr& error) override {
    const auto done = std::exchange(done_, nullptr);
    if (error) return done(error);
    done(std::move(outcomes_));
  }

 private:
  Callback<std::vector<Outcome>> done_;
  std::vector<Outcome> outcomes_;
};

int64_t BytesOf(const Outcome& outcome) {
  if (!outcome.failed()) return std::ssize(outcome.value.text());
  const Failure& error = outcome.error;
  return std::ssize(error.message) + std::ssize(error.stack) + std::ssize(error.details.text());
}

class ValueResults final : public Results {
 public:
  ValueResults(const MapOptions& mapping, Callback<MappedValues> done)
      : max_failures_(mapping.max_failures),
        done_(std::move(done)),
        mapped_{.bytes_left = mapping.max_bytes} {}

  void Begin(size_t count) override {
    if (max_failures_ && *max_failures_ < 1)
      throw Error(code::kInvalidOption, "max_failures must be at least 1");
    mapped_.values.resize(count);
  }

  void Take(size_t input, Outcome outcome) override {
    // An input that became a run may have had effects, so it is reported even after the stop.
    const bool was_run = !outcome.run_id.empty();
    if (has_enough_ && !was_run) return mapped_.skipped.push_back(input);
    mapped_.bytes_left -= BytesOf(outcome);
    if (mapped_.bytes_left < 0 && !has_enough_ && !outcome.paused()) {
      mapped_.errors.push_back(
          {.index = input,
           .error = {
               .code = code::kSizeLimit,
               .message = "the results are too large in all; evaluate fewer inputs at a time"}});
      if (was_run) mapped_.errors.back().outcome = std::move(outcome);
    } else if (outcome.completed()) {
      mapped_.values[input] = std::move(outcome.value);
    } else if (outcome.failed()) {
      mapped_.errors.push_back({.index = input, .error = outcome.error});
      if (was_run) mapped_.errors.back().outcome = std::move(outcome);
    } else {
      mapped_.paused.push_back({.index = input, .outcome = std::move(outcome)});
    }
    has_enough_ =
        mapped_.bytes_left < 0 || (max_failures_ && std::ssize(mapped_.errors) >= *max_failures_);
  }

  bool has_enough() const override { return has_enough_; }

  void End(const std::exception_ptr& error) override {
    const auto done = std::exchange(done_, nullptr);
    if (error) return done(error);
    std::ranges::sort(mapped_.errors, {}, &InputError::index);
    std::ranges::sort(mapped_.paused, {}, &PausedInput::index);
    std::ranges::sort(mapped_.skipped);
    mapped_.stopped = !mapped_.skipped.empty();
    done(std::move(mapped_));
  }

 private:
  std::optional<int64_t> max_failures_;
  Callback<MappedValues> done_;
  MappedValues mapped_;
  bool has_enough_ = false;
};

}  // namespace

std::shared_ptr<Results> GatherOutcomes(Callback<std::vector<Outcome>> done) {
  return std::make_shared<OutcomeResults>(std::move(done));
}

std::shared_ptr<Results> GatherValues(const MapOptions& mapping, Callback<MappedValues> done) {
  return std::make_shared<ValueResults>(mapping, std::move(done));
}

}  // namespace runsdk::internal
