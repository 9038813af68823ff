#include "base/os/streams.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

namespace runsdk::internal {
namespace {

void ThrowUnless(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

}  // namespace

std::pair<Descriptor, Descriptor> NewPipe() {
  std::array<int, 2> ends{};
  ThrowUnless(pipe2(ends.data(), O_CLOEXEC) == 0);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::pair<Descriptor, Descriptor> NewSocketPair(int type) {
  std::array<int, 2> ends{};
  ThrowUnless(socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) == 0);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Descriptor NewMemoryFile(std::string_view bytes) {
  Descriptor file(memfd_create("runsdk", MFD_CLOEXEC));
  ThrowUnless(file && WriteAll(file.get(), bytes) && lseek(file.get(), 0, SEEK_SET) == 0);
  return file;
}

int OpenSocket(int family, int type, int protocol) {
  return socket(family, type | SOCK_CLOEXEC, protocol);
}

ssize_t SendSome(int socket, std::string_view bytes) {
  return Uninterrupted([&] { return send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL); });
}

ssize_t ReceivePacket(int socket, std::span<char> bytes, std::vector<Descriptor>& descriptors) {
  iovec data{.iov_base = bytes.data(), .iov_len = bytes.size()};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(2 * sizeof(int))> room{};
  msghdr packet{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = room.data(), .msg_controllen = room.size()};
  const ssize_t size = Uninterrupted([&] { return recvmsg(socket, &packet, MSG_CMSG_CLOEXEC); });
  const cmsghdr* control = size < 0 ? nullptr : CMSG_FIRSTHDR(&packet);
  if (control == nullptr || control->cmsg_type != SCM_RIGHTS) return size;
  for (size_t at = 0; CMSG_LEN(at) < control->cmsg_len; at += sizeof(int)) {
    int number = -1;
    std::memcpy(&number, CMSG_DATA(control) + at, sizeof number);
    descriptors.emplace_back(number);
  }
  return size;
}

WakeFlag::WakeFlag() : descriptor_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  ThrowUnless(descriptor() >= 0);
}

void WakeFlag::Set() const { eventfd_write(descriptor(), 1); }

void WakeFlag::Clear() const {
  eventfd_t count = 0;
  eventfd_read(descriptor(), &count);
}

}  // namespace runsdk::internal
