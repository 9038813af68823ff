#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <vector>

#include "runsdk/script.h"

namespace runsdk::internal {

// Gathers what became of the inputs of one batch, in the form that the caller asked for.
class Results {
 public:
  virtual ~Results() = default;

  // Throws INVALID_OPTION if the caller's options are wrong.
  virtual void Begin(size_t count) = 0;
  virtual void Take(size_t input, Outcome outcome) = 0;
  // Whether the caller wants no further input to start.
  virtual bool has_enough() const = 0;
  // Answers the caller, with `error` if that is not null.
  virtual void End(const std::exception_ptr& error) = 0;
};

std::shared_ptr<Results> GatherOutcomes(Callback<std::vector<Outcome>> done);
std::shared_ptr<Results> GatherValues(const MapOptions& mapping, Callback<MappedValues> done);

}  // namespace runsdk::internal
