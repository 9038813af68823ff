#include "isolate/sandbox/channel.h"

#include <sched.h>
#include <sys/socket.h>

#include <algorithm>
#include <chrono>

#include "base/os/descriptor.h"

namespace runsdk::internal {
namespace {

// A buffer larger than this counts against the script's memory, so it is not kept.
constexpr size_t kBufferBytes = 16384;

}  // namespace

// While answers come at once, it watches for the next one: to sleep and be woken takes longer.
void Channel::AwaitFrame() {
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::microseconds kBrief(120);
  if (end_ - begin_ >= sizeof(Frame)) return;
  Flush();
  const Clock::time_point end = Clock::now() + kBrief;
  while (answers_at_once_ && !HasInput() && Clock::now() < end) sched_yield();
  Fill(sizeof(Frame), 0);
  answers_at_once_ = Clock::now() < end;
}

Frame Channel::Receive(std::string_view& payload) {
  AwaitFrame();
  const Frame frame = PeekFrame({&input_[begin_], sizeof(Frame)});
  Fill(sizeof(Frame) + frame.length, 0);
  payload = {&input_[begin_ + sizeof(Frame)], frame.length};
  begin_ += sizeof(Frame) + frame.length;
  return frame;
}

bool Channel::HasInput() { return Fill(1, MSG_DONTWAIT); }

bool Channel::Fill(size_t wanted, int flags) {
  if (end_ - begin_ >= wanted) return true;
  Flush();
  std::memmove(input_.data(), &input_[begin_], end_ - begin_);
  end_ -= std::exchange(begin_, 0);
  input_.resize(std::max(wanted, kBufferBytes));
  input_.shrink_to_fit();
  while (end_ < wanted) {
    const ssize_t size = Uninterrupted([&] {
      return recvfrom(kHostSocket, &input_[end_], input_.size() - end_, flags, nullptr, nullptr);
    });
    if (size < 0 && errno == EAGAIN) return false;
    if (size <= 0) _exit(kExitDone);
    end_ += static_cast<size_t>(size);
  }
  return true;
}

char* Channel::Queue(const Frame& frame) {
  const size_t start = output_.size();
  // With room for the frame that ends the turn, so that a large buffer is not doubled for it.
  if (frame.length > kBufferBytes) output_.reserve(start + (2 * sizeof frame) + frame.length);
  output_.resize(start + sizeof frame + frame.length);
  std::memcpy(&output_[start], &frame, sizeof frame);
  return &output_[start + sizeof frame];
}

void Channel::Flush() {
  if (!WriteAll(kHostSocket, output_)) _exit(kExitDone);
  output_.clear();
  if (output_.capacity() > kBufferBytes) output_.shrink_to_fit();
}

}  // namespace runsdk::internal
