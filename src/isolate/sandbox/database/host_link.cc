#include "isolate/sandbox/database/host_link.h"

#include <sys/socket.h>

#include <array>
#include <span>

#include "base/os/descriptor.h"
#include "isolate/protocol.h"

namespace runsdk::internal::db {
namespace {

void Fill(std::span<char> bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        Uninterrupted([&] { return recv(kHostSocket, bytes.data(), bytes.size(), 0); });
    if (count <= 0) _exit(kExitDone);
    bytes = bytes.subspan(static_cast<size_t>(count));
  }
}

}  // namespace

void SendToHost(MessageWriter& message) {
  if (!WriteAll(kHostSocket, message.Finish())) _exit(kExitDone);
}

Message ReceiveFromHost(std::string& body) {
  std::array<char, kMessageHeaderBytes> bytes{};
  Fill(bytes);
  MessageReader header({bytes.data(), bytes.size()});
  const auto kind = header.Take<Message>();
  body.resize(header.Take<uint32_t>());
  Fill(body);
  return kind;
}

void ExitIfHostIsGone() {
  const int saved = errno;
  char byte = 0;
  const ssize_t count = recv(kHostSocket, &byte, 1, MSG_PEEK | MSG_DONTWAIT);
  if (count == 0 || (count < 0 && errno != EAGAIN)) _exit(kExitDone);
  errno = saved;
}

}  // namespace runsdk::internal::db
