#pragma once

#include <napi.h>

#include <cstdint>
#include <memory>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "bridge/message.h"

namespace runsdk::bridge {

// Keeps Message::calls for an outcome in JavaScript. It reports their size to V8, which would
// otherwise see no reason to collect the outcomes that the program has dropped.
class UnreadCalls {
 public:
  // For the text of each large result or list of arguments, how many unread calls refer to it. The
  // outcomes of one run share these texts, so each text counts once. Otherwise every resume after a
  // large call would bring the next garbage collection closer.
  using Users = std::unordered_map<const char*, int64_t>;

  UnreadCalls(Napi::Env env, std::shared_ptr<Users> users, SharedCalls calls)
      : env_(env), users_(std::move(users)), calls_(std::move(calls)) {
    Count(1);
  }
  ~UnreadCalls() { Take(); }
  UnreadCalls(const UnreadCalls&) = delete;
  UnreadCalls& operator=(const UnreadCalls&) = delete;

  // Returns null after the first time.
  SharedCalls Take() {
    if (calls_) Count(-1);
    return std::exchange(calls_, nullptr);
  }

 private:
  void Count(int64_t sign) {
    static constexpr size_t kLargeBytes = 256;
    size_t bytes = calls_->size() * sizeof(CallRecord);
    for (const CallRecord& call : *calls_) {
      if (call.error) bytes += call.error->message.size();
      for (const std::string_view text : {call.args.text(), call.result.text()}) {
        if (text.size() < kLargeBytes || IsFirstOrLastUse(text, sign)) bytes += text.size();
      }
    }
    int64_t total = 0;
    napi_adjust_external_memory(env_, sign * static_cast<int64_t>(bytes), &total);
  }

  bool IsFirstOrLastUse(std::string_view text, int64_t sign) {
    const int64_t count = (*users_)[&text.front()] += sign;
    if (count == 0) users_->erase(&text.front());
    return count == (sign > 0 ? 1 : 0);
  }

  napi_env env_;
  std::shared_ptr<Users> users_;
  SharedCalls calls_;
};

}  // namespace runsdk::bridge
