#include "capabilities/mcp/parked_calls.h"

namespace runsdk::internal::mcp {
namespace {

constexpr auto kParkFor = std::chrono::minutes(10);
// Until its response is stored, another process would make the call again.
constexpr auto kLookEvery = std::chrono::milliseconds(10);
constexpr int kLooksForStore = 100;
constexpr size_t kMaxParked = 256;

std::string ResponseName(const std::string& key) { return "mcp response " + key; }

Owner OwnerOfResponse(const Call& call) {
  return {.scope = call.scope(), .principal = call.principal()};
}

// Of an exchange that is settled; `undefined` if it has failed.
Value SuccessOf(Exchange& exchange) {
  auto response = Result<Value>::Of([&] { return exchange.Response(After(1000), {}); });
  const Value result = response.ok() ? response.value()["result"] : Value();
  return result.is_undefined() || MemberOf(result, "isError") == true ? Value() : response.value();
}

}  // namespace

void ParkedCalls::Park(const Call& call, std::unique_ptr<Exchange> exchange,
                       const Value& question) {
  const std::scoped_lock lock(mutex_);
  if (closed_ || entries_.size() >= kMaxParked) return;
  entries_.try_emplace(call.idempotency_key(), call.run_id(), call.index(), OwnerOfResponse(call),
                       Clock::now() + kParkFor,
                       Parked{.exchange = std::move(exchange), .question = question});
  parked_.notify_one();
  if (!thread_.joinable())
    thread_ = std::jthread([this](const std::stop_token& stop) { Tend(stop); });
}

std::optional<ParkedCalls::Parked> ParkedCalls::Take(const Call& call) {
  std::unique_lock lock(mutex_);
  auto found = entries_.extract(call.idempotency_key());
  lock.unlock();
  if (found && !found.mapped().parked.exchange->settled()) return std::move(found.mapped().parked);
  const std::string name = ResponseName(call.idempotency_key());
  const Value response = found ? SuccessOf(*found.mapped().parked.exchange)
                               : runtime_.Secret(name, OwnerOfResponse(call)).get();
  if (response.is_undefined()) return std::nullopt;
  if (!found) runtime_.SetSecret(name, {}).get();
  return Parked{.response = response};
}

void ParkedCalls::Close() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  const auto entries = std::exchange(entries_, {});
  lock.unlock();
  thread_ = {};
}

void ParkedCalls::Tend(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  for (int64_t looks = 1; parked_.wait(lock, stop, [&] { return !entries_.empty(); }); ++looks) {
    parked_.wait_for(lock, stop, kLookEvery, [] { return false; });
    std::vector<std::string> due;
    for (const auto& [key, entry] : entries_) {
      if (looks % kLooksForStore == 0 || entry.parked.exchange->settled()) due.push_back(key);
    }
    lock.unlock();
    for (const std::string& key : due) LookAt(key);
    lock.lock();
  }
}

void ParkedCalls::LookAt(const std::string& key) try {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(key);
  if (found == entries_.end()) return;
  Entry& entry = found->second;
  const bool is_wanted = IsWanted(entry);
  const bool is_settled = entry.parked.exchange->settled();
  if (is_wanted && !is_settled && Clock::now() < entry.until) return;
  const Value response = is_wanted && is_settled ? SuccessOf(*entry.parked.exchange) : Value();
  const Owner owner = entry.owner;
  entries_.erase(found);
  if (!response.is_undefined()) runtime_.SetSecret(ResponseName(key), response, owner).get();
} catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  // The runtime is closing, or its store is down.
}

// Only a store can tell that its question was denied, or its run cancelled or erased.
bool ParkedCalls::IsWanted(const Entry& entry) {
  try {
    const std::vector<CallRecord> calls = runtime_.Get(entry.run_id).get().calls;
    if (entry.index >= calls.size()) return true;
    const CallStatus status = calls[entry.index].status;
    return status <= CallStatus::kRunning || status == CallStatus::kUnknown;
  } catch (const Error& error) {
    return error.code() != code::kUnknownRun;
  }
}

}  // namespace runsdk::internal::mcp
