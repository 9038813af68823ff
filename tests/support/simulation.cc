#include "support/simulation.h"

#include <algorithm>
#include <map>
#include <stdexcept>

#include "base/os/crypto.h"
#include "base/text/encoding.h"
#include "checkpoint/continuation.h"
#include "isolate/pool.h"
#include "isolate/sandbox_program.h"
#include "machine/machine.h"
#include "support/harness.h"

namespace runsdk::test {

using namespace internal;

struct Simulation::World {
  Loop loop;
  MemoryBudget memory;
  Pool pool{loop, memory, {.max_parked = 0, .worker_path = FindSandboxProgram({})}};
};

namespace {

// One attempt. Its clock moves only while nothing else can happen.
class Driver final : private Actions, private Task::Listener {
 public:
  Driver(Loop& loop, Pool& pool, Journal journal, bool pauses, Millis& now,
         Simulation::Record& record)
      : loop_(loop),
        pool_(pool),
        pauses_(pauses),
        now_(now),
        record_(record),
        machine_(std::move(journal), {.pause_after_ms = pauses ? 0 : Millis{1} << 40}, *this) {}

  const Journal& Drive(const Inbox& inbox) {
    machine_.OnInbox(inbox, now_);
    for (machine_.Advance(now_); !finished_; machine_.Advance(now_)) {
      if (awaited_ > 0) {
        loop_.RunUntil([&] { return awaited_ == 0; });
      } else {
        PassTime();
      }
    }
    return machine_.journal();
  }

 private:
  const Ledger& ledger() const { return machine_.journal().ledger(); }

  void Soon(const std::function<void()>& event) {
    ++awaited_;
    loop_.Post([this, event] {
      --awaited_;
      event();
    });
  }

  void PassTime() {
    if (running_.empty() && !alarm_) throw std::logic_error("the machine is stuck");
    const Millis next_end = running_.empty() ? *alarm_ : running_.begin()->first.first;
    now_ = std::max(now_, std::min(next_end, alarm_.value_or(next_end)));
    if (alarm_ <= now_) alarm_.reset();
    while (!running_.empty() && running_.begin()->first.first <= now_) {
      const auto ended = running_.extract(running_.begin());
      End(ended.key().second, ended.mapped());
    }
  }

  void End(uint32_t call, const Value& args) {
    const ScriptCall& made = ledger().calls()[call].made;
    record_.effects.push_back(std::to_string(now_) + " " + std::string(args.text()) + " " +
                              IdempotencyKey(ledger().header(), call, made));
    const Invoked returned{.kind = Invoked::Kind::kReturned, .value = args[1]};
    const Invoked threw{.kind = Invoked::Kind::kThrew,
                        .error = {.code = "PLANNED", .message = std::string(args[1].text())}};
    machine_.OnInvoked(call, made.function == 0 ? returned : threw, now_);
  }

  void AcquireTask() override {
    DropTask();
    ++awaited_;
    loop_.Post([this] {
      pool_.Acquire("", "", [this](Pool::Grant grant) {
        --awaited_;
        task_ = std::move(grant.task);
        if (!task_) return machine_.OnTaskLost({.failure = grant.failure}, now_);
        task_->Listen(this);
        machine_.OnTask(false, "", now_);
      });
    });
  }
  void Deliver(std::span<const Delivery> deliveries, bool replayed, int64_t cpu_us) override {
    turns_owed_ += std::ssize(deliveries);
    awaited_ += std::ssize(deliveries);
    task_->Deliver(ledger().header(), deliveries, replayed, cpu_us);
  }
  void DropTask() override {
    awaited_ -= std::exchange(turns_owed_, 0);
    if (task_) pool_.Release(std::move(task_));
  }
  void Assess(uint32_t call) override {
    Soon([this, call] {
      machine_.OnAssessed(call,
                          {.args = ledger().calls()[call].args,
                           .judgment = Judgment::Of(pauses_ ? Verdict::Ask() : Verdict::Allow())},
                          now_);
    });
  }
  void Invoke(const AuthorizedCall& call, const Preconditions&) override {
    if (pauses_) return Soon([this, call] { End(call.index(), call.args()); });
    running_[{now_ + call.args()[0].As<Millis>(), call.index()}] = call.args();
  }
  void Review(uint32_t, Request, Assessment) override {
    throw std::logic_error("there is no reviewer");
  }
  void Signal(uint32_t) override {}
  void Save(Append) override { throw std::logic_error("there is no store"); }
  void SetAlarm(Alarm alarm, Millis delay) override {
    if (alarm == Alarm::kAgenda) alarm_ = now_ + delay;
  }
  void Notify(const Event&) override {}
  void Finish(Outcome outcome) override {
    DropTask();
    for (const LogLine& line : outcome.logs) record_.logs.push_back(line.text);
    record_.outcome = std::move(outcome);
    finished_ = true;
  }

  void OnLog(LogLine log, int line) override { machine_.OnLog(std::move(log), line, now_); }
  void OnTurn(TurnReport report) override {
    --turns_owed_;
    --awaited_;
    machine_.OnTurn(std::move(report), now_);
  }
  void OnLost(TaskLoss loss) override { machine_.OnTaskLost(loss, now_); }

  Loop& loop_;
  Pool& pool_;
  bool pauses_;
  Millis& now_;
  Simulation::Record& record_;
  Machine machine_;
  std::unique_ptr<Task> task_;
  // By when they end, and then by call.
  std::map<std::pair<Millis, uint32_t>, Value> running_;
  std::optional<Millis> alarm_;
  int64_t turns_owed_ = 0;
  int64_t awaited_ = 0;
  bool finished_ = false;
};

Millis DecidedAt(const Request& request) {
  return ToMillis(request.created_at) + request.args[0].As<Millis>();
}

}  // namespace

Simulation::Simulation() : world_(std::make_unique<World>()) {}
Simulation::~Simulation() = default;

Simulation::Record Simulation::Run(const std::string& source, Mode mode, int seed) {
  const Keyring keys({TestKey()});
  Millis now = ToMillis(TestClock().now());
  ResolvedLimits limits = kDefaultLimits;
  limits.concurrent_calls = limits.calls;
  Journal journal({.run_id = "run_simulated",
                   .source = source,
                   .seed = ToHex(Sha256(std::to_string(seed))),
                   .started_at = now,
                   .time_zone = "Europe/Berlin",
                   .locale = "de-DE",
                   .limits = limits,
                   .functions = {"act", "fail"}},
                  true);
  Record record;
  for (Inbox inbox;;) {
    ++record.attempts;
    Driver driver(world_->loop, world_->pool, std::move(journal), mode == Mode::kPauseEverywhere,
                  now, record);
    journal = OpenContinuation(keys, SealContinuation(keys, driver.Drive(inbox), now + 1), now);
    if (!record.outcome.paused()) return record;

    now = record.outcome.wake_at ? ToMillis(*record.outcome.wake_at)
                                 : DecidedAt(record.outcome.requests.at(0));
    for (const Request& request : record.outcome.requests) now = std::min(now, DecidedAt(request));
    inbox = {};
    for (const Request& request : record.outcome.requests) {
      if (DecidedAt(request) == now)
        inbox.decisions.push_back({.decision = request.Approve("person"), .time = now});
    }
  }
}

}  // namespace runsdk::test
