#pragma once

// What the host says to a zygote and to its tasks. Both ends come from one build and share a
// machine, so structs cross as they lie in memory. guest/host.ts has the numbers for the guest.

#include <array>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace runsdk::internal {

// A zygote and a task each find their one socket here.
inline constexpr int kHostSocket = 3;

// A change to anything in this file changes this.
inline constexpr uint32_t kProtocol = 0x72756E08;

// One packet to or from a zygote. Any other packet from it is its standard error.
struct ZygoteMessage {
  enum class Type : uint32_t {
    // To the zygote.
    kFork,
    // From the zygote. `text` names the engine.
    kHello,
    // Comes with the task's socket, and the line on which the zygote takes signals for it (see
    // Process). `number` is the bytes that the task has inherited.
    kForked,
    // `number` is the errno.
    kForkFailed,
    // `number` is the wait status.
    kExited,
    // In place of kHello: it cannot set up its sandbox. It says why on standard error, and exits.
    kRefused,
  };

  uint32_t protocol = kProtocol;
  Type type = Type::kFork;
  int64_t pid = 0;
  int64_t number = 0;
  // With kForked: the address space that the task has inherited with nothing in it.
  int64_t reserved_bytes = 0;
  std::array<char, 64> text{};
};

inline constexpr std::string_view kUnsafeNoSeccompFlag = "--unsafe-allow-no-seccomp";
inline constexpr std::string_view kHardenedFlag = "--hardened";
// The name of the guest profile follows, in the same argument.
inline constexpr std::string_view kGuestProfileFlag = "--guest-profile=";
// The id of the process that starts the zygote follows, in the same argument.
inline constexpr std::string_view kApplicationFlag = "--application=";

// Asks a task that is about to be stopped where its script stands.
inline constexpr int kWhereSignal = SIGXCPU;

inline constexpr size_t kPackageFileKeyBytes = 32;

// How a task ends by itself.
enum TaskExit : uint8_t {
  kExitDone = 0,
  kExitOutOfMemory = 70,
  kExitEngineFailed = 71,
  kExitNoSandbox = 72,
};

// Bits: the layers of the sandbox that a task found in place.
enum Layer : uint16_t {
  kLayerSeccomp = 1,
  kLayerResourceLimits = 2,
  kLayerNoPrivileges = 4,
  kLayerNoCoreDumps = 8,
  kLayerLandlock = 16,
  kLayerUserNamespace = 32,
  kLayerMountNamespace = 64,
  kLayerNetworkNamespace = 128,
  kLayerNoNewCode = 256,
};

// On a task's socket, each of these is followed by `length` bytes of payload.
struct Frame {
  enum class Type : uint32_t {
    // To a task. These four start a turn; `number` is the time.
    kStart,   // [input, globals]
    kResult,  // `index`: the call. Its value.
    kError,   // `index`: the call. {code, message}
    kTimer,
    // kConfigure, kSource and kSetup come before the first turn of each script. Only the first
    // memory limit counts.
    kConfigure,  // `number`: the memory limit. The time zone, a line feed, the locale.
    kSource,
    kSetup,  // Setup in guest/host.ts.
    kInspect,

    // From a task, during a turn.
    kLog,        // `index`: the level. `number`: the line. The text.
    kCall,       // `index`: the function. `number`: the line. The arguments.
    kSettled,    // The result.
    kThrown,     // `number`: the call whose error it is, or -1. The failure.
    kUnhandled,  // The same.
    kIdle,       // Ends the turn. `number`: when the next timer is due, or -1.
    kBlocked,    // Ends the turn inside its last call.
    kPlace,      // Answers kWhereSignal. `number`: the line.
    kLayers,     // Answers kInspect. `index`: Layer bits.
    kGiveUp,     // `index`: a call whose result the script no longer wants.

    // To a task, just before a frame that starts a turn: the seed of all that it draws from now on.
    kSeed,

    // From a task, during a turn: the VariableChanges of a session's script.
    kVariables,

    // To a task, in place of kResult: [the items of a batch, whether more may follow, whether their
    // function writes].
    kBatch,
    // From a task: a call for the next batch, or to close the iterator. `index`: the call that
    // started the iterator. `number`: the line.
    kPull,
    kClose,

    // To a task, before the import that needs it: one file of an npm package. The payload is its
    // key, `number` bytes of V8's compiled form, and its text. `index`: 1 if the text is ASCII.
    kPackageFile,
  };

  Type type = Type::kStart;
  uint32_t index = 0;
  int64_t number = 0;
  uint32_t length = 0;
  // Not 0 if the turn is replayed, and so must not log.
  uint32_t replayed = 0;
};

// The payload of `length` bytes must follow.
inline void AppendFrameHead(std::string& out, Frame frame, size_t length) {
  frame.length = static_cast<uint32_t>(length);
  out.append(reinterpret_cast<const char*>(&frame), sizeof frame);
}

inline void AppendFrame(std::string& out, Frame frame, std::string_view payload = {}) {
  AppendFrameHead(out, frame, payload.size());
  out.append(payload);
}

// `bytes` holds at least a whole Frame.
inline Frame PeekFrame(std::string_view bytes) {
  Frame frame;
  std::memcpy(&frame, bytes.data(), sizeof frame);
  return frame;
}

}  // namespace runsdk::internal
