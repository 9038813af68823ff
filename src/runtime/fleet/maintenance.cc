// The methods of Runtime that look after a store: pruning, erasing, resealing and backing up.

#include "runsdk/runtime.h"
#include "runtime/core.h"
#include "store/maintenance/erasure.h"
#include "store/maintenance/reseal.h"
#include "store/maintenance/retention.h"

namespace runsdk {
namespace {

void CheckPruneOptions(const PruneOptions& options) {
  const bool prunes_more = options.receipts_older_than_ms || options.totals_older_than_ms;
  if (!options.older_than_ms && !prunes_more)
    throw Error(code::kInvalidOption, "to prune, say how long ago a run must have ended");
  if (options.application && prunes_more) {
    throw Error(code::kInvalidOption,
                "receipts and totals belong to no application, so prune them without that filter");
  }
  internal::CheckRange("older_than_ms", options.older_than_ms.value_or(0), 0);
  internal::CheckRange("receipts_older_than_ms", options.receipts_older_than_ms.value_or(0), 0);
  internal::CheckRange("totals_older_than_ms", options.totals_older_than_ms.value_or(0), 0);
}

}  // namespace

void Runtime::Prune(PruneOptions options, Callback<int64_t> done) {
  core_->RunInBackground(std::move(done),
                         [options = std::move(options)](internal::Services& services) {
                           CheckPruneOptions(options);
                           return internal::Prune(services.stored(), options, /*by_worker=*/false,
                                                  services.policy.Get(), services.OpenCheck());
                         });
}

void Runtime::Erase(Erasure erasure, Callback<ErasureReport> done) {
  core_->RunInBackground(std::move(done),
                         [erasure = std::move(erasure)](internal::Services& services) {
                           return internal::Erase(services.stored(), erasure, services.OpenCheck());
                         });
}

void Runtime::Reseal(Callback<ResealReport> done) {
  core_->RunInBackground(std::move(done), [](internal::Services& services) {
    return internal::Reseal(services.stored().vault, services.OpenCheck());
  });
}

void Runtime::Backup(std::string path, Callback<int64_t> done) {
  core_->RunInBackground(std::move(done), [path = std::move(path)](internal::Services& services) {
    internal::Stored& stored = services.stored();
    if (stored.vault.store().is_in_memory() && services.options.keys.empty()) {
      throw Error(code::kInvalidOption,
                  "a store in memory can be backed up only if the runtime has `keys`, since "
                  "nothing else could read the copy");
    }
    return stored.vault.store().BackUp(path, stored.vault.key_file());
  });
}

std::future<int64_t> Runtime::Prune(PruneOptions options) {
  return core_->Promise(this, &Runtime::Prune, std::move(options));
}

std::future<ErasureReport> Runtime::Erase(Erasure erasure) {
  return core_->Promise(this, &Runtime::Erase, std::move(erasure));
}

std::future<ResealReport> Runtime::Reseal() { return core_->Promise(this, &Runtime::Reseal); }

std::future<int64_t> Runtime::Backup(std::string path) {
  return core_->Promise(this, &Runtime::Backup, std::move(path));
}

}  // namespace runsdk
