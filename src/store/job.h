#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "store/vault.h"

namespace runsdk::internal {

// Short work that can share a transaction with other work.
struct Job {
  sql::Mode mode = sql::Mode::kRead;
  std::string scope{};
  // Names what the job locks apart from its run: budgets, grants, spaces or an idempotency key.
  // Jobs wait for locks together only if they lock the same.
  std::string shares{};
  // The job never shares a transaction with jobs that have other `shares`.
  bool apart = false;
  // About how much the job writes.
  int64_t bytes = 0;
  // If set, the job needs to read nothing as long as its run is still like this.
  std::optional<RunRow> assumed{};
  // If set, it is called before each try, outside the transaction.
  std::function<void()> prepare{};
  // Called before and after Transaction::Fetch. A job may be tried several times.
  std::function<void(Transaction&)> want{};
  std::function<void(Transaction&)> apply{};
};

// A job that has a result.
template <class T>
struct JobFor {
  // `apply` takes the place of `given.apply`, and returns the result.
  template <class Apply>
  JobFor(Job given, Apply apply) : job(std::move(given)) {
    job.apply = [result = result, apply = std::move(apply)](Transaction& transaction) {
      result->emplace(apply(transaction));
    };
  }

  Job job;
  std::shared_ptr<std::optional<T>> result = std::make_shared<std::optional<T>>();
};

// How one try of a job ended.
struct JobEnd {
  // The job must be tried again, with the next kind of Locking.
  bool again = false;
  // If the whole transaction failed, the job may have been committed all the same.
  std::exception_ptr error{};
};

// Runs jobs in one transaction. They must all read, or all write. A job that throws is undone
// alone.
std::vector<JobEnd> RunTogether(Vault& vault, std::span<const Job* const> jobs, Locking locking);

}  // namespace runsdk::internal
