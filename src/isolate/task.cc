#include "isolate/task.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <utility>

#include "base/model/limits.h"
#include "base/os/streams.h"
#include "isolate/turn_writer.h"

namespace runsdk::internal {
namespace {

constexpr int64_t kBusyPatrolMs = 25;
constexpr int64_t kIdlePatrolMs = 500;
constexpr int64_t kWherePatienceMs = 50;
// A task that waits uses no CPU, but for the moment between its last word and its sleep.
constexpr int64_t kIdleCpuUs = 100'000;
constexpr int64_t kSmallScriptUs = 10'000;
// What the kernel's own limit on the task leaves uncounted: stack, and pages copied from the
// zygote.
constexpr int64_t kMemorySlack = 32 * kMiB;
constexpr int kMaxSetbacks = 8;

Failure Lost(const std::string& how) {
  return {.code = code::kWorkerLost, .message = "the task " + how, .resumable = true};
}

Failure Unavailable(const std::string& why) {
  return {.code = code::kSandboxUnavailable,
          .message = "the task was stopped, since its " + why + "; run `runsdk doctor`",
          .resumable = true};
}

Failure FailureOfExit(std::optional<int> status, const ResolvedLimits& limits) {
  if (!status) return Lost("died with its zygote");
  if (WIFSIGNALED(*status)) {
    if (WTERMSIG(*status) == SIGSYS) return Lost("made a forbidden system call and was stopped");
    return Lost("was killed by signal " + std::to_string(WTERMSIG(*status)));
  }
  switch (WEXITSTATUS(*status)) {
    case kExitOutOfMemory:
      return Exceeded(limits, &ResolvedLimits::memory_bytes, "the script");
    case kExitEngineFailed:
      return Lost("crashed inside V8");
    case kExitNoSandbox:
      return Unavailable("sandbox could not be set up");
    default:
      return Lost("exited with status " + std::to_string(WEXITSTATUS(*status)));
  }
}

SandboxReport Describe(const std::string& engine, uint32_t layers, const Process& process) {
  SandboxReport report{.engine = engine};
  const auto add = [&](Layer layer, const char* name, const char* detail) {
    report.layers.push_back({.name = name, .active = (layers & layer) != 0, .detail = detail});
  };
  add(kLayerSeccomp, "seccomp", "any system call off a short list kills the task");
  add(kLayerResourceLimits, "resource limits", "no new descriptors, processes or file data");
  add(kLayerNoPrivileges, "no privileges", "no capabilities, and no way to gain any");
  add(kLayerNoCoreDumps, "no core dumps", "a crash writes no memory to disk");
  add(kLayerLandlock, "landlock", "no file can be opened");
  add(kLayerUserNamespace, "user namespace", "no user of the machine is mapped");
  add(kLayerMountNamespace, "mount namespace", "the file system is one empty folder");
  add(kLayerNetworkNamespace, "network namespace", "there is no network");
  report.layers.push_back({.name = "CPU meter",
                           .active = process.CpuMicros().has_value(),
                           .detail = "the host reads the task's CPU clock"});
  report.layers.push_back({.name = "memory meter",
                           .active = process.MemoryBytes().has_value(),
                           .detail = "the host reads the size of its memory in /proc"});
  if ((layers & kLayerNoNewCode) != 0)
    add(kLayerNoNewCode, "no JIT", "no memory can be made executable");
  return report;
}

}  // namespace

Task::Task(const Shared& shared, Zygote& zygote, Descriptor socket, Process process,
           int64_t inherited_bytes)
    : shared_(shared),
      zygote_(zygote),
      socket_(std::move(socket)),
      process_(std::move(process)),
      inherited_bytes_(inherited_bytes),
      account_(shared.memory, process_, inherited_bytes),
      has_memory_meter_(process_.MemoryBytes().has_value()),
      patrol_(shared.loop, [this] { Patrol(); }) {
  watcher_.emplace(shared.loop, socket_.get(), [this] {
    if (!output_.empty()) Flush();
    if (watcher_ && !HoldBackIfRefused()) Receive();
  });
  watcher_->Watch(true, false);
  zygote_.Adopt(process_.pid(), [this](std::optional<int> status) { OnExit(status); });
}

Task::~Task() {
  zygote_.Forget(process_.pid());
  process_.Kill();
}

void Task::Listen(Listener* listener) {
  listener_ = listener;
  heard_ = reached_ = false;
  if (listener == nullptr) Allow(kIdleCpuUs);
}

void Task::Deliver(const Header& header, std::span<const Delivery> deliveries, bool replayed,
                   int64_t cpu_us) {
  if (!std::exchange(has_script_, true)) {
    limits_ = header.limits;
    limits_.memory_bytes =
        std::min(memory_bytes_.value_or(limits_.memory_bytes), shared_.memory.bytes());
    memory_bytes_ = limits_.memory_bytes;
    has_worked_ = false;
    reader_.emplace(limits_, header.functions.size(), header.purpose == Purpose::kShare);
    const auto cpu_us = process_.CpuMicros();
    script_began_us_ = cpu_mark_us_ = cpu_us.value_or(0);
    unmetered_ = CheckMeters(cpu_us.has_value(), has_memory_meter_ || process_.MemoryBytes());
    if (!unmetered_) SendSetup(header);
  }
  // The task gets no script, and its listener is told once this call has returned.
  if (unmetered_) return patrol_.Start(0);
  // A task that compiles a script gives the results of its imports back, so it needs them whole.
  const bool sends_packages = shared_.packages != nullptr && header.purpose != Purpose::kCompile;
  for (const Delivery& delivery : deliveries) {
    const Value value = sends_packages ? SendPackageOf(delivery.value) : delivery.value;
    AppendDelivery(output_, delivery, value, replayed);
    reader_->ExpectTurn(replayed);
  }
  if (!watcher_) return;
  account_.BeginTurn();
  Flush();
  Allow(cpu_us);
  if (!overrun_) SchedulePatrol(cpu_us);
}

Value Task::SendPackageOf(const Value& value) {
  const PackageCode* code = shared_.packages->Find(value);
  if (code == nullptr || !sent_packages_.insert(code).second) return value;
  output_.tail() += code->frames;
  return code->without_texts;
}

void Task::SendSetup(const Header& header) {
  if (ended_scripts_ > 0 && !header.session) return AppendNextRun(output_.tail(), header);
  if (shared_.packages == nullptr || header.module_sources.is_undefined())
    return AppendSetup(output_.tail(), header, limits_.memory_bytes);
  ValueWriter sources;
  sources.BeginArray();
  header.module_sources.ForEachElement([&](const Value& named) {
    sources.Append(Value::Array({named[0], SendPackageOf(named[1])}));
  });
  Header shortened = header;
  shortened.module_sources = sources.EndArray().Finish();
  AppendSetup(output_.tail(), shortened, limits_.memory_bytes);
}

void Task::Inspect(std::function<void(std::optional<SandboxReport>)> done) {
  inspector_ = std::move(done);
  AppendFrame(output_.tail(), {.type = Frame::Type::kInspect});
  if (watcher_) Flush();
}

int64_t Task::MemoryBytes() const {
  const auto bytes = process_.MemoryBytes();
  return bytes ? std::max(*bytes - inherited_bytes_, kMiB) : limits_.memory_bytes;
}

// A process that has ended has no meters, and its zygote will say how it ended.
std::optional<Failure> Task::CheckMeters(bool read_cpu, bool read_memory) const {
  if ((read_cpu && read_memory) || process_.AwaitEnd(0)) return std::nullopt;
  if (!read_cpu) return Unavailable("CPU clock cannot be read");
  return Unavailable(
      "memory cannot be read in /proc. Either no descriptor is left, or /proc hides the task, as "
      "with the mount option hidepid or systemd's ProtectProc");
}

void Task::Flush() {
  while (!output_.empty()) {
    const ssize_t sent = SendSome(socket_.get(), output_.front());
    if (sent < 0 && errno == EAGAIN) break;
    if (sent < 0) {
      // It is dead. Reading comes to the same end, after whatever it wrote.
      output_ = {};
      break;
    }
    reached_ = true;
    output_.Consume(static_cast<size_t>(sent));
  }
  watcher_->Watch(!held_back_, !output_.empty());
}

// A task that is held back counts as idle, so that its memory can go to the run that it waits for.
bool Task::HoldBackIfRefused() {
  const int64_t bytes = listener_ != nullptr && reader_ ? reader_->announced_bytes() : 0;
  const bool is_refused = bytes > 0 && !listener_->MayReceive(bytes);
  if (is_refused == held_back_) return is_refused;
  held_back_ = is_refused;
  is_refused ? account_.EndTurn(process_.CpuMicros().value_or(0)) : account_.BeginTurn();
  watcher_->Watch(!held_back_, !output_.empty());
  return is_refused;
}

void Task::ReadOn() {
  if (held_back_ && watcher_) HoldBackIfRefused();
}

void Task::Receive() {
  // One read for each round of the loop, so that a flood does not hold up other runs.
  std::array<char, kMaxReadBytes> bytes;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const ssize_t size =
      Uninterrupted([&] { return recv(socket_.get(), bytes.data(), bytes.size(), 0); });
  if (size < 0 && errno == EAGAIN) return;
  if (size <= 0) return HangUp(size < 0 && errno == ECONNRESET);
  heard_ = true;
  const std::string_view received(bytes.data(), static_cast<size_t>(size));
  if (inspector_) return ReportLayers(received);
  if (!reader_ || listener_ == nullptr) return Lose(Lost("spoke out of turn and was stopped"));
  reader_->Feed(received);
  Dispatch();
}

void Task::Dispatch() {
  while (listener_ != nullptr && !lost_) {
    TurnReader::Item item = reader_->Next();
    if (auto* logged = std::get_if<TurnReader::Logged>(&item)) {
      listener_->OnLog(std::move(logged->log), logged->line);
    } else if (const auto* place = std::get_if<TurnReader::Place>(&item)) {
      if (overrun_) overrun_->line = place->line;
      Lose(Lost("broke the protocol and was stopped: it told its place unasked"));
    } else if (auto* report = std::get_if<TurnReport>(&item)) {
      if (overrun_) return Lose(*overrun_);
      const auto cpu_us = process_.CpuMicros();
      if (auto unmetered = CheckMeters(cpu_us.has_value(), true)) return Lose(*unmetered);
      const int64_t now_us = cpu_us.value_or(cpu_mark_us_);
      report->cpu_us = now_us - std::exchange(cpu_mark_us_, now_us);
      if (!reader_->expects_turn()) account_.EndTurn(now_us);
      listener_->OnTurn(std::move(*report));
    } else if (auto* failure = std::get_if<Failure>(&item)) {
      Lose(std::move(*failure));
    } else {
      return;
    }
  }
}

void Task::ReportLayers(std::string_view bytes) {
  if (bytes.size() != sizeof(Frame) || PeekFrame(bytes).type != Frame::Type::kLayers) {
    return Lose(Lost("gave no report of its sandbox"));
  }
  std::exchange(inspector_, nullptr)(Describe(engine(), PeekFrame(bytes).index, process_));
}

void Task::Patrol() {
  if (overrun_) return Lose(*overrun_);
  const auto cpu_us = process_.CpuMicros();
  const auto bytes = process_.MemoryBytes();
  if (!unmetered_) unmetered_ = CheckMeters(cpu_us.has_value(), bytes.has_value());
  if (unmetered_) return Lose(*unmetered_);
  const int64_t cpu_left_us = cpu_deadline_us_ - cpu_us.value_or(cpu_mark_us_);
  if (cpu_left_us < 0) return AskWhere();
  if (bytes.value_or(0) - inherited_bytes_ > limits_.memory_bytes + kMemorySlack) {
    return Lose(Exceeded(limits_, &ResolvedLimits::memory_bytes, "the script"));
  }
  has_worked_ = cpu_deadline_us_ - cpu_left_us - script_began_us_ > kSmallScriptUs;
  SchedulePatrol(cpu_left_us);
}

void Task::ShareCpuWith(int64_t count) {
  // Each step takes a fifth off its weight. Without privileges, there is no way back.
  const auto steps = static_cast<int>(std::log(count) / std::log(1.25));
  if (steps > niceness_) process_.BeNicer(niceness_ = steps);
}

void Task::AskWhere() {
  overrun_ = Exceeded(limits_, &ResolvedLimits::cpu_ms, "the script");
  process_.Signal(kWhereSignal);
  patrol_.Start(kWherePatienceMs);
}

void Task::SchedulePatrol(int64_t cpu_left_us) {
  const int64_t busy_ms = std::min((cpu_left_us / 1000) + 1, kBusyPatrolMs);
  patrol_.Start(reader_->expects_turn() ? busy_ms : kIdlePatrolMs);
}

void Task::HangUp(bool unread) {
  watcher_.reset();
  if (unread) reached_ = false;
  // Its zygote will say how it ended.
  process_.Kill();
  if (exit_) OnExit(*exit_);
}

void Task::OnExit(std::optional<int> status) {
  if (!exit_ && !lost_ && (!status || (WIFSIGNALED(*status) && WTERMSIG(*status) == SIGKILL)))
    account_.NoteKilled();
  if (!exit_) exit_ = status;
  if (held_back_) watcher_.reset();
  process_.Kill();
  if (!watcher_) Lose(FailureOfExit(*exit_, limits_));
}

void Task::Lose(Failure failure) {
  if (std::exchange(lost_, true)) return;
  if (overrun_) failure = *overrun_;
  watcher_.reset();
  patrol_.Stop();
  const int64_t cpu_us = process_.CpuMicros().value_or(cpu_mark_us_) - cpu_mark_us_;
  process_.Kill();
  if (inspector_) std::exchange(inspector_, nullptr)(std::nullopt);
  if (account_.evicted()) shared_.on_evicted();
  if (listener_ != nullptr) listener_->OnLost(LossOf(std::move(failure), cpu_us));
}

TaskLoss Task::LossOf(Failure failure, int64_t cpu_us) const {
  // A script that broke a limit just before its eviction has still broken it.
  if (account_.evicted() && failure.resumable) {
    return {.failure = {.code = code::kMemoryLimit,
                        .message = "the task was stopped, since the system has too little free "
                                   "memory for it; resume the run when there is more",
                        .resumable = true},
            .evicted = NextClaim().setbacks <= kMaxSetbacks};
  }
  if (failure.code == code::kMemoryLimit && memory_bytes() == shared_.memory.bytes()) {
    failure.message =
        "the script ran out of memory: the pool's memory_bytes, which is the budget "
        "of all tasks together, is " +
        std::to_string(memory_bytes());
  }
  return {.failure = std::move(failure), .cpu_us = cpu_us, .unread = !reached_ && !heard_};
}

}  // namespace runsdk::internal
