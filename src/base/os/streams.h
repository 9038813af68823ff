#pragma once

// Pipes and sockets. Each descriptor is marked close-on-exec as it is made, so that none leaks into
// a program that another thread of the application starts at that moment.

#include <sys/types.h>

#include <cstddef>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "base/os/descriptor.h"

namespace runsdk::internal {

// The next three functions throw std::system_error.

// Gives the end that reads, and then the end that writes.
std::pair<Descriptor, Descriptor> NewPipe();
// Gives two connected local sockets of a `type` such as SOCK_STREAM.
std::pair<Descriptor, Descriptor> NewSocketPair(int type);
// Gives a file without a name that holds `bytes`, ready to be read from its start.
Descriptor NewMemoryFile(std::string_view bytes);

// These are socket(2), send(2) and recv(2), with their results and errno.

int OpenSocket(int family, int type, int protocol);
// A closed peer is an error, never a SIGPIPE.
ssize_t SendSome(int socket, std::string_view bytes);
// Adds the descriptors that came with the packet, at most two, to `descriptors`.
ssize_t ReceivePacket(int socket, std::span<char> bytes, std::vector<Descriptor>& descriptors);

// Lets any thread wake a thread that polls. The descriptor is readable from Set until Clear.
class WakeFlag {
 public:
  // Throws std::system_error.
  WakeFlag();

  int descriptor() const { return descriptor_.get(); }
  void Set() const;
  void Clear() const;

 private:
  Descriptor descriptor_;
};

}  // namespace runsdk::internal
