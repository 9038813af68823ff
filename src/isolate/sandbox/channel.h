#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "isolate/protocol.h"

namespace runsdk::internal {

// A task's end of its socket. It blocks, and ends the process when the host hangs up.
class Channel {
 public:
  // Sends what is queued before it waits. The payload is valid until the next call.
  Frame Receive(std::string_view& payload);
  bool HasInput();

  // Queues a frame, and gives the place for its `length` bytes of payload.
  char* Queue(const Frame& frame);
  void Flush();
  size_t queued_bytes() const { return output_.size(); }
  void DropQueued() { output_.clear(); }

 private:
  void AwaitFrame();
  bool Fill(size_t wanted, int flags);

  std::string input_;
  size_t begin_ = 0;
  size_t end_ = 0;
  std::string output_;
  bool answers_at_once_ = false;
};

}  // namespace runsdk::internal
