#include "capabilities/database/sqlite_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <filesystem>
#include <tuple>

#include "base/os/streams.h"
#include "base/os/system.h"
#include "base/text/utf8.h"
#include "runsdk/errors.h"

namespace runsdk::internal::db {
namespace {

constexpr size_t kCachedBlocks = 512;
constexpr size_t kUsualBufferBytes = size_t{64} << 10;
constexpr size_t kMaxRefusalBytes = 500;
constexpr std::chrono::seconds kStartPatience(30);

std::string FindDatabaseProgram() {
  namespace fs = std::filesystem;
  if (const char* worker = EnvironmentVariable("RUNSDK_WORKER")) {
    const fs::path beside = fs::path(worker).replace_filename("runsdk-database");
    if (access(beside.c_str(), X_OK) == 0) return fs::absolute(beside);
  }
  return fs::path(OwnBinaryPath()).parent_path().parent_path() / "libexec/runsdk/runsdk-database";
}

}  // namespace

SqliteProcess::SqliteProcess(int64_t memory_bytes) : cache_(kCachedBlocks) {
  std::string problem;
  try {
    Descriptor far_end;
    std::tie(socket_, far_end) = NewSocketPair(SOCK_STREAM);
    fcntl(socket_.get(), F_SETFL, O_NONBLOCK);
    child_ = ChildProcess::Spawn({.arguments = {FindDatabaseProgram(), std::string(kProtocolFlag),
                                                std::to_string(memory_bytes)},
                                  .descriptors = {-1, -1, -1, far_end.get()}});
    far_end = {};
    const Received first =
        Receive(kMaxRefusalBytes, std::chrono::steady_clock::now() + kStartPatience);
    if (first.kind == Message::kReady) return;
    problem = Excerpt(first.body, kMaxRefusalBytes);
  } catch (const std::runtime_error& error) {
    problem = error.what();
  } catch (const std::exception&) {
    problem = "it ended or hung as it started";
  }
  child_.Reap(0);
  throw ScriptError(code::kSandboxUnavailable,
                    "cannot start the sandbox program runsdk-database: " + problem);
}

SqliteProcess::~SqliteProcess() { child_.Reap(0); }

void SqliteProcess::Await(short events, Deadline deadline) const {
  for (;;) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    if (left.count() <= 0) throw DeadlinePassed();
    pollfd watched{.fd = socket_.get(), .events = events, .revents = 0};
    if (poll(&watched, 1, static_cast<int>(left.count())) > 0) return;
  }
}

void SqliteProcess::Send(std::string_view bytes, Deadline deadline) {
  while (!bytes.empty()) {
    const ssize_t count = SendSome(socket_.get(), bytes);
    if (count >= 0) {
      bytes.remove_prefix(static_cast<size_t>(count));
    } else if (errno == EAGAIN) {
      Await(POLLOUT, deadline);
    } else {
      throw ProcessEnded();
    }
  }
}

void SqliteProcess::Fill(size_t bytes, Deadline deadline) {
  if (end_ - start_ >= bytes) return;
  std::memmove(buffer_.data(), buffer_.data() + start_, end_ - start_);
  end_ -= std::exchange(start_, 0);
  buffer_.resize(std::max({buffer_.size(), bytes, kUsualBufferBytes}));
  while (end_ < bytes) {
    Await(POLLIN, deadline);
    const ssize_t count = recv(socket_.get(), buffer_.data() + end_, buffer_.size() - end_, 0);
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) throw ProcessEnded();
    if (count > 0) end_ += static_cast<size_t>(count);
  }
}

SqliteProcess::Received SqliteProcess::Receive(size_t max_bytes, Deadline deadline) {
  Fill(kMessageHeaderBytes, deadline);
  MessageReader header(std::string_view(buffer_).substr(start_, kMessageHeaderBytes));
  const auto kind = header.Take<Message>();
  const auto size = header.Take<uint32_t>();
  if (size > max_bytes) throw BadMessage();
  start_ += kMessageHeaderBytes;
  Fill(size, deadline);
  start_ += size;
  return {.kind = kind, .body = std::string_view(buffer_).substr(start_ - size, size)};
}

bool SqliteProcess::IsQuiet() const {
  pollfd watched{.fd = socket_.get(), .events = POLLIN, .revents = 0};
  return start_ == end_ && poll(&watched, 1, 0) == 0;
}

void SqliteProcess::DropReceived() {
  if (start_ != end_ || buffer_.size() <= kUsualBufferBytes) return;
  std::string().swap(buffer_);
  start_ = end_ = 0;
}

void SqliteProcess::Interrupt() const { shutdown(socket_.get(), SHUT_RDWR); }

}  // namespace runsdk::internal::db
