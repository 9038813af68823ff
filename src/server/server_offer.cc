#include "server/server_offer.h"

#include <set>

namespace runsdk::server {
namespace {

constexpr char kOfferSpace[] = "serve offers";

}  // namespace

OfferRecord::OfferRecord(Runtime& runtime, std::function<ServerOffer()> describe)
    : record_(runtime, kOfferSpace), describe_(std::move(describe)) {}

void OfferRecord::Poll() {
  ServerOffer offer = describe_();
  if (!record_.is_due() && offer == written_) return;
  record_.Write(offer);
  written_ = std::move(offer);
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
