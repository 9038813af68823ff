#include "machine/repeats.h"

#include <algorithm>

#include "checkpoint/write_digests.h"

namespace runsdk::internal {

void Repeats::Index(const Ledger& ledger) {
  indexed_ = true;
  for (const CallState& call : ledger.calls()) {
    if (call.repeats) matched_.insert(*call.repeats);
  }
  for (const RememberedWrite& write : session_->writes) {
    if (write.used || write.run_id == ledger.header().run_id) continue;
    functions_.insert(write.function);
    for (const std::string& digest : write.digests)
      (write.state == SessionWrite::State::kDone ? done_ : unsettled_).emplace(digest, &write);
  }
}

std::optional<Repeat> Repeats::Match(const Ledger& ledger, const std::string& function,
                                     const Value& checked, const Value& written) {
  if (session_ == nullptr) return std::nullopt;
  if (!indexed_) Index(ledger);
  if (!functions_.contains(function)) return std::nullopt;
  const std::vector<std::string> digests = WriteDigests(ledger, function, {checked, written});
  for (const std::string& digest : digests) {
    if (const auto found = unsettled_.find(digest); found != unsettled_.end())
      return Repeat{found->second, digest.starts_with(kWithoutIds)};
  }
  for (const std::string& digest : digests) {
    for (auto next = done_.lower_bound(digest); next != done_.end() && next->first == digest;) {
      const RememberedWrite* write = next->second;
      next = done_.erase(next);
      if (matched_.insert(write->id()).second)
        return Repeat{write, digest.starts_with(kWithoutIds)};
    }
  }
  return std::nullopt;
}

bool Repeats::remembers_nothing() const {
  return session_ == nullptr || std::ranges::all_of(session_->writes, &RememberedWrite::used);
}

Failure NothingToReuse(const std::string& function) {
  return {.code = code::kInvalidOption,
          .message =
              function +
              " was not called, because onRepeat is \"reuse\" and the session remembers no write. "
              "It forgets the writes of a script that completes, even by catching an error. Find "
              "out which calls have taken effect, and send a script without those calls and "
              "without onRepeat"};
}

std::optional<Failure> RefusalToRepeat(const Repeat& repeat, OnRepeat on_repeat) {
  const RememberedWrite& write = *repeat.write;
  const std::string same = write.function + " was not called, because the same call ";
  const std::string run = " in the run " + write.run_id;
  const std::string settle =
      write.request_id
          ? ". Resume that run once a person has decided the request " + *write.request_id
          : ". Resume that run instead";
  std::string message;
  if (write.state == SessionWrite::State::kWaiting) {
    message = same + "is waiting" + run + settle;
  } else if (write.state == SessionWrite::State::kUnknown) {
    message = same + "may have taken effect" + run +
              (write.is_final ? ", which has ended. A person must find out whether it did, and can "
                                "have it made outside this session"
                              : settle);
  } else if (write.failed && on_repeat != OnRepeat::kRepeat) {
    message = same + "gave an error" + run +
              ", and may have taken effect all the same. Find out whether it did. If not, send the "
              "script with onRepeat \"repeat\"";
  } else if (on_repeat == OnRepeat::kRefuse && !write.is_final) {
    message = same + "already took effect" + run +
              ", which has not ended. Resume that run instead of repeating it";
  } else if (on_repeat != OnRepeat::kRepeat && repeat.has_other_ids) {
    message = same + "already took effect" + run +
              ", with another random id, so its result cannot be reused. Leave the call out, or "
              "send the script with onRepeat \"repeat\" if the call should happen twice";
  } else if (on_repeat == OnRepeat::kRefuse) {
    message =
        same + "already took effect" + run +
        ", which failed later. Send the script with onRepeat \"reuse\" to get the results of "
        "such calls without making them again, or with \"repeat\" if they should happen twice";
  } else if (on_repeat == OnRepeat::kReuse && !write.result) {
    message = same + "already took effect" + run +
              ", and its result is not on record. Leave the call out";
  } else {
    return std::nullopt;
  }
  return Failure{.code = code::kAlreadyDone, .message = message};
}

}  // namespace runsdk::internal
