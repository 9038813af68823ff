#include "crashes/schedule.h"

#include <algorithm>
#include <list>
#include <utility>

#include "crashes/actor.h"

namespace runsdk::test::crashes {
namespace {

using namespace internal;

constexpr Millis kStart = 1'798'794'000'000;
constexpr int kMostSteps = 20'000;

bool IsCode(const std::exception_ptr& exception, std::initializer_list<std::string_view> codes) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    return std::ranges::count(codes, error.code()) > 0;
  }
}

// First a storm of faults. Then workers alone must bring each run to its end or to a person, and
// at last people answer until all have ended.
class Schedule {
 public:
  explicit Schedule(World world) : world_(std::move(world)), stored_(world_.stored) {}

  void Play() {
    for (int64_t i = 0, runs = 1 + world_.Pick(2); i < runs; ++i)
      world_.runs["run_" + std::to_string(i)].stages = NewStages();
    for (int64_t steps = 20 + world_.Pick(200); steps > 0; --steps) StormOnce();
    world_.faulty = false;
    for (const auto& [id, run] : world_.runs) Start(id);
    for (Settle(); AnswerAll(); Settle()) Count();
    CheckBooks();
  }

 private:
  void Count() {
    ++world_.tally.steps;
    Require(++steps_ < kMostSteps, "the runs never come to rest");
  }

  std::vector<Stage> NewStages() {
    std::vector<Stage> stages(static_cast<size_t>(1 + world_.Pick(3)));
    for (Stage& stage : stages) {
      for (int64_t calls = 1 + world_.Pick(3); calls > 0; --calls)
        stage.calls.push_back(
            static_cast<Function>(world_.Pick(std::ssize(RunsdkNames(Function())))));
      if (world_.Pick(3) == 0) stage.sleep_ms = world_.Pick(2) == 0 ? 100 : 8000;
      stage.race = world_.Pick(4) == 0;
    }
    return stages;
  }

  template <class Items>
  auto& AnyOf(Items& items) {
    return *std::next(items.begin(), world_.Pick(std::ssize(items)));
  }

  void Pass(Millis millis) {
    world_.elapsed += millis;
    world_.now += millis;
  }

  void StormOnce() {
    Count();
    actors_.remove_if([](const Actor& actor) { return actor.gone(); });
    if (!actors_.empty()) Harm(AnyOf(actors_));
    if (world_.Fault(15)) {
      ++world_.tally.clock_jumps;
      world_.now += (world_.Pick(5) - 2) * kLeaseMs + world_.Pick(100);
    }
    if (world_.Pick(8) > 0 && !actors_.empty() && AnyOf(actors_).Step()) return;
    const std::string& id = AnyOf(world_.runs).first;
    const int64_t choice = world_.Pick(40);
    if (choice < 10) return Pass(world_.Pick(2) == 0 ? world_.Pick(50) : world_.Pick(2 * kLeaseMs));
    if (choice < 18 || !world_.runs[id].exists) return choice % 2 == 0 ? Start(id) : void(Work());
    if (choice < 23) return void(Work());
    if (choice < 26) return Resume(id);
    if (choice == 26 && world_.Pick(4) == 0) return Cancel(id);
    if (choice < 31 && !decisions_.empty()) return Repeat(AnyOf(decisions_));
    if (auto pending = stored_.requests.Pending({}); !pending.empty()) Answer(AnyOf(pending));
  }

  void Harm(Actor& actor) {
    if (world_.Fault(10)) actor.FreezeUntil(world_.elapsed + world_.Pick(3 * kLeaseMs));
    if (world_.Fault(5)) actor.LoseTask();
    if (world_.Fault(5)) actor.Close();
    if (!world_.Fault(20)) return;
    ++world_.tally.crashes;
    actor.Crash();
  }

  void Drive(StoredRuns::Claim claim) {
    if (auto* held = std::get_if<Held>(&claim)) actors_.emplace_back(world_, std::move(*held));
  }

  // As a caller who never heard back does, again and again.
  void Start(const std::string& id) {
    RunTruth& run = world_.runs[id];
    if (run.exists && !world_.faulty) return;
    Header header{.run_id = run.exists ? id + " again" : id,
                  .application = "default",
                  .started_at = world_.now,
                  .limits = kDefaultLimits};
    for (const std::string_view name : RunsdkNames(Function())) header.functions.emplace_back(name);
    const auto journal = std::make_shared<Journal>(std::move(header), true);
    const StoredRuns::Created created = RunAlone(stored_.vault, stored_.runs.Create(journal, id));
    if (const auto* lease = std::get_if<Lease>(&created)) {
      Drive(Held{.journal = *journal, .lease = *lease});
    } else {
      Drive(stored_.runs.Join(id, "", [](const Ledger&) {}));
    }
    run.exists = true;
  }

  void Resume(const std::string& id) {
    auto claim = Result<StoredRuns::Claim>::Of(
        [&] { return stored_.runs.Acquire(id, {}, {}, [](const Ledger&) {}); });
    if (claim.ok() || !IsCode(claim.error(), {code::kRunBusy})) Drive(std::move(claim.value()));
  }

  void Cancel(const std::string& id) {
    if (auto claim = stored_.runs.AcquireToCancel(id, {})) Drive(std::move(*claim));
  }

  ReservedWork Work() {
    ReservedWork work = stored_.schedule.Take({.until = world_.now, .runs = 2});
    for (const Reservation& run : work.runs) {
      if (!world_.Fault(200)) Resume(run.run_id);
    }
    return work;
  }

  // People say that a call succeeded only if it did, but retry it whether it did or not.
  void Answer(const Request& request) {
    const auto call = request.args[0].As<uint32_t>();
    Decision decision = request.Approve(world_.Pick(2) == 0 ? "ann" : "bob");
    if (request.kind == RequestKind::kAuth) decision = request.Authenticated("ann");
    if (request.kind == RequestKind::kUnknownOutcome) {
      ++world_.tally.unknown_outcomes;
      const bool happened = world_.runs.at(request.run_id).calls[call].effects > 0;
      decision =
          happened && world_.Pick(4) > 0 ? request.Succeeded("ann", call) : request.Retry("ann");
    }
    if (world_.Pick(6) == 0) decision = request.Deny("cy");
    if (Decide(decision)) decisions_.push_back(decision);
  }

  void Repeat(Decision decision) {
    if (world_.Pick(2) == 0) {
      ++world_.tally.repeated_decisions;
      return Require(Decide(decision), "the same decision again was refused");
    }
    decision = {.request_id = decision.request_id, .action = Action::kDeny, .by = "dee"};
    Decide(decision);
  }

  bool Decide(const Decision& decision) {
    auto requests = Result<std::vector<Request>>::Of(
        [&] { return RunAlone(stored_.vault, stored_.decisions.Decide({decision}, {})); });
    if (!requests.ok() && IsCode(requests.error(), {code::kStaleDecision})) {
      ++world_.tally.stale_decisions;
      return false;
    }
    const Request& request = requests.value().at(0);
    CallTruth& call = world_.runs.at(request.run_id).calls[request.args[0].As<uint32_t>()];
    if (decision.action == Action::kApprove) call.approvers.insert(decision.by);
    if (decision.action == Action::kRetry) call.retries.insert(request.id);
    return true;
  }

  // Until no attempt is left, and no worker will ever find anything to do.
  void Settle() {
    for (;; Count()) {
      actors_.remove_if([](const Actor& actor) { return actor.gone(); });
      if (std::ranges::count_if(actors_, &Actor::Step) > 0) continue;
      const ReservedWork work = Work();
      if (work.any) continue;
      std::optional<Millis> wait;
      if (work.next_due) wait = *work.next_due - world_.now;
      for (const Actor& actor : actors_) {
        const Millis until = actor.next_alarm().value() - world_.elapsed;
        wait = std::min(until, wait.value_or(until));
      }
      if (!wait) return;
      Pass(*wait);
    }
  }

  // Gives whether there was anything to answer.
  bool AnswerAll() {
    const std::vector<Request> pending = stored_.requests.Pending({});
    bool any = false;
    for (const RunSummary& run : stored_.reads.List({})) {
      if (run.ended_at) continue;
      any = true;
      const bool aside = run.state == RunState::kSetAside;
      Require(aside || (run.state == RunState::kPaused &&
                        std::ranges::count(pending, run.run_id, &Request::run_id) > 0),
              run.run_id + " is stuck: it has not ended, and waits for nobody");
      if (!aside) continue;
      ++world_.tally.set_aside;
      Resume(run.run_id);
    }
    for (const Request& request : pending) {
      Require(stored_.vault.store().Find<NoticeRow>(request.id).has_value(),
              "a request has no notice");
      Answer(request);
    }
    return any;
  }

  void CheckBooks() {
    Require(stored_.reads.List({}).size() == world_.runs.size(), "one key has started two runs");
    int budgeted = 0;
    size_t marks = 0;
    for (auto& [id, run] : world_.runs) {
      const Outcome outcome = stored_.reads.IfOver(id).value();
      Require(stored_.vault.store().Find<NoticeRow>(id).has_value(), "an outcome has no notice");
      Require(outcome.completed() || outcome.error.code == code::kCancelled ||
                  outcome.error.code == code::kTimeLimit,
              id + " failed: " + outcome.error.message);
      if (outcome.completed()) ++world_.tally.completed;
      for (const CallRecord& call : outcome.calls) {
        const bool counts = call.function == NameOf(Function::kCounting);
        const bool happened =
            counts ? world_.HasCounted(MarkOf(id, call.index)) : run.calls[call.index].effects > 0;
        if (counts && happened) marks += MarkOf(id, call.index).size();
        Require(!counts || call.status != CallStatus::kUnknown, "a change of an item is in doubt");
        if (happened && call.function == NameOf(Function::kBudgeted)) ++budgeted;
        if (call.function == NameOf(Function::kRead) || call.status == CallStatus::kUnknown)
          continue;
        Require(happened == (call.status == CallStatus::kSucceeded),
                id + " lists call " + std::to_string(call.index) + " as " +
                    std::string(NameOf(call.status)) + ", which is not true");
      }
    }
    Require(world_.Counted().value.As<std::string>().size() == marks, "an item was changed twice");
    Require(budgeted <= kBudget, "a budget was overspent");
  }

  World world_;
  Stored& stored_;
  std::list<Actor> actors_;
  std::vector<Decision> decisions_;
  int steps_ = 0;
};

}  // namespace

std::optional<std::string> Simulate(uint64_t first, uint64_t count, Bug bug, Tally& tally) {
  Millis now = 0;
  const PolicySlot policy({}, true);
  Stored stored({.store = sql::kInMemory, .lease_ms = kLeaseMs, .max_attempts = 2}, policy,
                [&] { return now; });
  for (uint64_t seed = first; seed < first + count; ++seed) {
    now = kStart;
    try {
      Schedule(
          {.stored = stored, .now = now, .bug = bug, .dice = std::mt19937_64(seed), .tally = tally})
          .Play();
      stored.vault.store().Transact(sql::Mode::kWrite, [](sql::Database& database) {
        for (const char* table : {"runs", "journal", "requests", "notices", "unsigned_receipts",
                                  "items", "spaces", "totals", "accounts"})
          database.Run(std::string("DELETE FROM ") + table, {});
      });
    } catch (const std::exception& error) {
      return "seed " + std::to_string(seed) + ": " + error.what();
    }
  }
  return std::nullopt;
}

}  // namespace runsdk::test::crashes
