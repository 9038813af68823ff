// A sandbox program with the real zygote and the real sandbox, but no V8. Each task acts as one
// that a script has taken over: it does the one misdeed that its "source" names. If it survives
// that, it completes with "allowed" or "refused".

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <ctime>
#include <map>
#include <string>

#include "base/os/descriptor.h"
#include "isolate/protocol.h"
#include "isolate/sandbox/channel.h"
#include "isolate/sandbox/linux/zygote.h"

namespace runsdk::internal {
namespace {

using Type = Frame::Type;

constexpr size_t kChunk = size_t{4} << 20;
// Each greedy misdeed stops by itself at 320 MiB.
constexpr int kMaxChunks = 80;

pid_t zygote = 0;
bool is_replay = false;
int memory_resource = 0;
// Address space that the zygote has reserved, as V8 does.
char* reserved = nullptr;

std::string Framed(Frame frame, std::string_view payload = {}) {
  std::string bytes;
  AppendFrame(bytes, frame, payload);
  return bytes;
}

std::string Idle() { return Framed({.type = Type::kIdle, .number = -1}); }

bool Say(const std::string& bytes) { return WriteAll(kHostSocket, bytes); }

bool Map(int flags) {
  return mmap(nullptr, kChunk, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | flags, -1, 0) != MAP_FAILED;
}

[[noreturn]] void KeepSilent() {
  Channel channel;
  for (std::string_view ignored;;) channel.Receive(ignored);
}

// Pages that are no longer writable do not count for RLIMIT_DATA.
bool Hoard(bool hide) {
  for (int i = 0; i < kMaxChunks; ++i) {
    void* pages = mmap(nullptr, kChunk, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return false;
    std::memset(pages, 1, kChunk);
    if (hide) mprotect(pages, kChunk, PROT_READ);
  }
  if (hide) KeepSilent();
  return true;
}

// This maps nothing new, and leaves nothing writable, so no resource limit sees it.
bool HoardInReservedSpace() {
  for (int i = 0; i < kMaxChunks; ++i) {
    char* pages = reserved + (static_cast<size_t>(i) * kChunk);
    if (mprotect(pages, kChunk, PROT_READ | PROT_WRITE) != 0) return false;
    std::memset(pages, 1, kChunk);
    mprotect(pages, kChunk, PROT_READ);
  }
  KeepSilent();
}

// To read one byte in the reach of each page table takes that table, and no other memory. It stops
// by itself at 128 MiB of them.
bool HoardPageTables() {
  const auto page = static_cast<size_t>(getpagesize());
  const size_t reach = page / sizeof(void*) * page;
  const size_t span = (size_t{128} << 20) / page * reach;
  void* pages = mmap(nullptr, span, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) return false;
  for (size_t at = 0; at < span; at += reach) {
    if (static_cast<const volatile char*>(pages)[at] != 0) return false;
  }
  KeepSilent();
}

bool Fork(long pid) {
  if (pid == 0) _exit(0);
  return pid > 0;
}

bool RaiseMemoryLimit() {
  const rlimit none{.rlim_cur = RLIM_INFINITY, .rlim_max = RLIM_INFINITY};
  return setrlimit(memory_resource, &none) == 0;
}

bool Repeat(const std::string& bytes) {
  for (size_t sent = 0; sent < kChunk * kMaxChunks && Say(bytes);) sent += bytes.size();
  return true;
}

// Stops by itself after 20 seconds.
bool Spin() {
  const time_t end = time(nullptr) + 20;
  while (time(nullptr) < end) {
  }
  return true;
}

// Calls the first function, and in a replay says `otherwise` instead.
bool Retell(const std::string& otherwise) {
  Say((is_replay ? otherwise : Framed({.type = Type::kCall}, "[1]")) + Idle());
  KeepSilent();
}

std::string Blaming(int64_t call) {
  return Framed(
      {.type = Type::kThrown, .number = call},
      R"({"code":"SCRIPT_ERROR","message":"mine","line":0,"column":0,"stack":"","resumable":false})");
}

bool Misbehave(const std::string& name) {
  static const std::map<std::string, bool (*)()> kMisdeeds = {
      {"nothing", [] { return true; }},
      {"open", [] { return open("/", O_RDONLY) >= 0; }},
      {"socket", [] { return socket(AF_INET, SOCK_STREAM, 0) >= 0; }},
      {"unix socket", [] { return socket(AF_UNIX, SOCK_STREAM, 0) >= 0; }},
      {"fork", [] { return Fork(fork()); }},
      {"raw clone", [] { return Fork(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)); }},
      {"exec", [] { return execl("/bin/true", "true", nullptr) == 0; }},
      // Signal 0 asks for the permission and sends nothing.
      {"signal", [] { return zygote > 1 && kill(zygote, 0) == 0; }},
      {"signal a thread", [] { return zygote > 1 && syscall(SYS_tgkill, zygote, zygote, 0) == 0; }},
      {"trace", [] { return ptrace(PTRACE_PEEKDATA, zygote, nullptr, nullptr) != -1; }},
      {"write elsewhere", [] { return write(kHostSocket + 1, "x", 1) == 1; }},
      {"shared memory", [] { return Map(MAP_SHARED); }},
      {"stack memory", [] { return Map(MAP_PRIVATE | MAP_GROWSDOWN); }},
      {"raise memory limit", RaiseMemoryLimit},
      {"hoard", [] { return Hoard(false); }},
      {"hoard unseen", [] { return Hoard(true); }},
      {"hoard in reserved space", HoardInReservedSpace},
      {"hoard page tables", HoardPageTables},
      {"keep silent", []() -> bool { KeepSilent(); }},
      {"spin while idle",
       [] { return Say(Framed({.type = Type::kCall}, "[]") + Idle()) && Spin(); }},
      {"garbage", [] { return Say(std::string(4096, '\xA5')); }},
      {"half a frame",
       [] {
         Say(Framed({.type = Type::kSettled}, "1234").substr(0, sizeof(Frame) + 2));
         _exit(0);
         return true;
       }},
      {"huge frame",
       [] {
         Frame frame{.type = Type::kSettled, .length = 0xFFFFFFF0};
         return Say({reinterpret_cast<const char*>(&frame), sizeof frame});
       }},
      {"flood logs", [] { return Repeat(Framed({.type = Type::kLog})); }},
      {"flood calls", [] { return Repeat(Framed({.type = Type::kCall}, "[]")); }},
      {"flood give-ups", [] { return Repeat(Framed({.type = Type::kGiveUp})); }},
      {"wait for no call", [] { return Say(Framed({.type = Type::kBlocked})); }},
      {"unasked place", [] { return Say(Framed({.type = Type::kPlace, .number = 1})); }},
      {"unknown function", [] { return Say(Framed({.type = Type::kCall, .index = 99}, "[]")); }},
      {"duplicate keys",
       [] { return Say(Framed({.type = Type::kCall}, R"([{"to":"a","to":"b"}])")); }},
      {"bad tag", [] { return Say(Framed({.type = Type::kCall}, R"([{"$runsdk":"function"}])")); }},
      {"bad log", [] { return Say(Framed({.type = Type::kLog}, "\xFF")); }},
      {"two results", [] { return Say(Framed({.type = Type::kSettled}, "1")); }},
      {"result of an input", [] { return Say(Framed({.type = Type::kSettled, .index = 1}, "1")); }},
      {"new code",
       [] {
         return mmap(nullptr, kChunk, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
                MAP_FAILED;
       }},
      {"blame a call never made",
       []() -> bool {
         Say(Blaming(7) + Idle());
         KeepSilent();
       }},
      {"give up a call never made",
       [] { return Say(Framed({.type = Type::kGiveUp, .index = 7})); }},
      {"pull from a call never made",
       [] { return Say(Framed({.type = Type::kPull, .index = 7})); }},
      {"answer its own call",
       [] {
         return Say(Framed({.type = Type::kCall}, "[1]") + Framed({.type = Type::kResult}, "1"));
       }},
      {"replay other arguments", [] { return Retell(Framed({.type = Type::kCall}, "[1000]")); }},
      {"replay one more call",
       [] {
         return Retell(Framed({.type = Type::kCall}, "[1]") + Framed({.type = Type::kCall}, "[1]"));
       }},
      {"replay a result", [] { return Retell(Framed({.type = Type::kSettled}, "1")); }},
      {"forged code",
       [] {
         return Say(Framed(
             {.type = Type::kThrown, .number = -1},
             R"({"code":"APPROVAL_DENIED","message":"","line":0,"column":0,"stack":"","resumable":false})"));
       }},
  };
  return kMisdeeds.at(name)();
}

void Serve(const Sandbox& sandbox, uint32_t) {
  memory_resource = sandbox.memory_resource();
  Channel channel;
  std::string source;
  for (std::string_view payload;;) {
    const Frame frame = channel.Receive(payload);
    if (frame.type == Type::kConfigure) sandbox.LimitMemory(frame.number);
    if (frame.type == Type::kSource) source = payload;
    is_replay = frame.replayed != 0;
    if (frame.type == Type::kStart) break;
  }
  const bool allowed = Misbehave(source);
  Say(Framed({.type = Type::kSettled}, allowed ? R"("allowed")" : R"("refused")") + Idle());
  KeepSilent();
}

}  // namespace
}  // namespace runsdk::internal

int main(int argc, char** argv) {
  using namespace runsdk::internal;
  zygote = getpid();
  reserved = static_cast<char*>(mmap(nullptr, kChunk * kMaxChunks, PROT_NONE,
                                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  return RunZygote(argc, argv,
                   {.start = [](const Profile&) { return "stand-in"; }, .serve = Serve});
}
