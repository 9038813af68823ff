#include "server/server_offer.h"

#include <set>

#include "server/auth/hashes.h"
#include "server/log.h"

namespace runsdk::server {
namespace {

constexpr char kOfferSpace[] = "serve offers";

}  // namespace

OfferRecord::OfferRecord(Runtime& runtime, std::function<ServerOffer()> describe)
    : offers_(runtime, kOfferSpace), key_(RandomHex()), describe_(std::move(describe)) {}

void OfferRecord::Poll() {
  static constexpr std::chrono::milliseconds kInterval(20'000);
  const auto now = std::chrono::steady_clock::now();
  ServerOffer offer = describe_();
  if (now < due_at_ && offer == written_) return;
  ItemChange change = offers_.Put(key_, offer);
  change.ttl_ms = 3 * kInterval.count();
  offers_.Apply({change});
  written_ = std::move(offer);
  due_at_ = now + kInterval;
}

void OfferRecord::Remove() const {
  try {
    offers_.Apply({offers_.Remove(key_)});
  } catch (const Error& error) {
    Log(error.what());
  }
}

std::optional<ServerOffer> OfferOfRunningServers(Runtime& runtime) {
  const auto records = Space<ServerOffer>(runtime, kOfferSpace).Load();
  if (records.empty()) return std::nullopt;
  ServerOffer all;
  std::set<std::string> functions;
  for (const Record<ServerOffer>& record : records) {
    functions.insert(record.data.functions.begin(), record.data.functions.end());
    all.has_packages = all.has_packages || record.data.has_packages;
  }
  all.functions.assign(functions.begin(), functions.end());
  return all;
}

}  // namespace runsdk::server
