#include "isolate/zygote.h"

#include <sys/socket.h>

#include <array>
#include <cstring>
#include <tuple>
#include <utility>

#include "base/os/streams.h"
#include "base/text/encoding.h"
#include "base/text/utf8.h"

namespace runsdk::internal {
namespace {

constexpr int kAnswerPatienceMs = 30'000;
constexpr int kExitPatienceMs = 5'000;
constexpr size_t kMaxDiagnostics = 1000;

}  // namespace

Zygote::Zygote(Loop& loop, const std::vector<std::string>& command, Listener& listener)
    : listener_(listener), patience_(loop, [this] { Die("it stopped answering"); }) {
  Descriptor far_end;
  std::tie(socket_, far_end) = NewSocketPair(SOCK_SEQPACKET);
  watcher_.emplace(loop, socket_.get(), [this] {
    while (!dead_ && Receive()) {
    }
  });
  static_assert(kHostSocket == 3);
  ChildProcess::Launch launch{.arguments = command,
                              .descriptors = {-1, -1, far_end.get(), far_end.get()}};
  launch.arguments.push_back(std::string(kApplicationFlag) + std::to_string(getpid()));
  process_ = ChildProcess::Spawn(launch);
  watcher_->Watch(true, false);
}

Zygote::~Zygote() {
  watcher_.reset();
  // Unlike close, this reaches the zygote even if a fork of the application holds the socket too.
  shutdown(socket_.get(), SHUT_RDWR);
  // A zygote that is still starting has no tasks to take with it.
  process_.Reap(ready() || forks_asked_ > 0 ? kExitPatienceMs : 0);
}

void Zygote::Fork() {
  const ZygoteMessage message{.type = ZygoteMessage::Type::kFork};
  // If this fails the zygote is gone, which its socket is about to say.
  SendSome(socket_.get(), AsChars(std::as_bytes(std::span(&message, 1))));
  ++forks_asked_;
  if (forks_owed_++ == 0) patience_.Start(kAnswerPatienceMs);
}

void Zygote::Retire() {
  retired_ = true;
  shutdown(socket_.get(), SHUT_WR);
}

bool Zygote::Receive() {
  std::array<char, kMaxDiagnostics> bytes{};
  std::vector<Descriptor> descriptors;
  const ssize_t size = ReceivePacket(socket_.get(), bytes, descriptors);
  if (size < 0 && errno == EAGAIN) return false;
  // Linux says this once if it died with requests unread, and what it wrote before is still to be
  // had. gVisor says it for ever, in place of the end.
  if (size < 0 && errno == ECONNRESET && !std::exchange(was_reset_, true)) return true;
  if (size <= 0) {
    Die(diagnostics_.empty() ? "it died" : Excerpt(TrimToken(diagnostics_), kMaxDiagnostics));
    return false;
  }

  ZygoteMessage message;
  std::memcpy(&message, bytes.data(), sizeof message);
  if (size == sizeof message && message.protocol == kProtocol) {
    Handle(message, std::move(descriptors));
  } else if (diagnostics_.size() < kMaxDiagnostics) {
    diagnostics_.append(bytes.data(), static_cast<size_t>(size));
  }
  return true;
}

void Zygote::Handle(const ZygoteMessage& message, std::vector<Descriptor> descriptors) {
  const auto pid = static_cast<pid_t>(message.pid);
  if (message.type == ZygoteMessage::Type::kHello) {
    engine_ = Excerpt({message.text.data(), strnlen(message.text.data(), message.text.size())}, 64);
    listener_.OnZygoteChanged();
    return;
  }
  if (message.type == ZygoteMessage::Type::kRefused) {
    refused_ = true;
    return;
  }
  if (message.type == ZygoteMessage::Type::kExited) {
    const auto task = tasks_.find(pid);
    if (task != tasks_.end()) ExitHandler(task->second)(static_cast<int>(message.number));
    return;
  }

  --forks_owed_ > 0 ? patience_.Start(kAnswerPatienceMs) : patience_.Stop();
  if (message.type != ZygoteMessage::Type::kForked) {
    const auto error = static_cast<int>(message.number);
    if (error == EAGAIN || error == ENOMEM) return listener_.OnForkRefused(error);
    listener_.OnZygoteFailed("it cannot fork: " + ErrnoText(error));
  } else if (descriptors.size() != 2) {
    listener_.OnZygoteFailed("the application has too many open files (see ulimit -n)");
  } else {
    listener_.OnForked(*this, std::move(descriptors[0]),
                       Process(pid, std::move(descriptors[1]), message.reserved_bytes),
                       message.number);
  }
}

void Zygote::Die(const std::string& reason) {
  dead_ = true;
  forks_owed_ = 0;
  watcher_.reset();
  patience_.Stop();
  process_.Kill();
  // A handler may change the map.
  for (const auto& [pid, on_exit] : decltype(tasks_)(tasks_)) {
    if (tasks_.contains(pid)) on_exit(std::nullopt);
  }
  if (retired_) {
    listener_.OnZygoteChanged();
  } else if (refused_) {
    listener_.OnSandboxRefused(reason);
  } else {
    listener_.OnZygoteFailed(reason);
  }
}

}  // namespace runsdk::internal
