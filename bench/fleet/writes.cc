// The rate of durable writes, and the CPU time that each takes. A durable write is an intent and a
// result, each on disk before the run goes on, and each with a receipt.

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <iostream>
#include <iterator>
#include <list>
#include <stdexcept>

#include "fleet/cpu_time.h"
#include "fleet/rows.h"
#include "support/processes.h"

namespace runsdk::bench {
namespace {

constexpr std::chrono::milliseconds kWarmUpTime{500};
constexpr std::chrono::milliseconds kWritingTime{4000};
constexpr int64_t kUnreachedLimit = 100'000'000;

// What a writer process reads from its standard input.
struct WriterJob {
  std::string store{};
  std::string key{};
  int64_t runs = 0;
  Budgets budgets = Budgets::kNone;
};
RUNSDK_STRUCT(WriterJob, store, key, runs, budgets)

// The last line that a writer process prints. All fields but the first leave out the warm-up.
struct WriterReport {
  double warm_up_writes = 0;
  double writes = 0;
  double appends = 0;
  double commits = 0;
  double own_cpu_seconds = 0;
  double task_cpu_seconds = 0;
  // When the last run ended, and when the last receipt was signed, by NowMs.
  double written_at = 0;
  double signed_at = 0;
};
RUNSDK_STRUCT(WriterReport, warm_up_writes, writes, appends, commits, own_cpu_seconds,
              task_cpu_seconds, written_at, signed_at)

// All the processes of a machine share this clock.
double NowMs() { return Millis(Clock::now().time_since_epoch()); }

// Each run has a principal of its own, in one scope.
Policy WithBudget(int64_t limit, const char* per = "scope") {
  const Value budget =
      Value::Object({{"name", "shared"}, {"function", "more"}, {"limit", limit}, {"per", per}});
  return Policy::FromData(
      Value::Object({{"default", "allow"}, {"budget", Value::Array({budget})}}));
}

// Makes `runs` runs write at once until `time` has passed, and returns how many writes they made.
double WriteFor(Clock::duration time, Runtime& runtime, int64_t runs) {
  const auto invoked = std::make_shared<std::atomic<int64_t>>(0);
  RunOptions options{.limits = {.calls = kUnreachedLimit}};
  options.functions.Add("more", {.execution = Execution::kFiber},
                        [invoked, deadline = Clock::now() + time] {
                          ++*invoked;
                          return Clock::now() < deadline;
                        });
  std::vector<std::future<Outcome>> running(static_cast<size_t>(runs));
  int started = 0;
  for (auto& run : running) {
    options.principal = std::to_string(getpid()) + " " + std::to_string(++started);
    run = runtime.Run("let n = 1; while (await more()) n++; return n", options);
  }
  int64_t writes = 0;
  for (auto& run : running) {
    const Outcome outcome = run.get();
    CheckReturns(outcome, outcome.usage.calls, "a run that writes");
    writes += outcome.usage.calls;
  }
  Check(writes == *invoked, "the count of writes");
  return static_cast<double>(writes);
}

// A read of receipts first signs all that wait.
void SignReceipts(Runtime& runtime) { runtime.Receipts({.limit = 1}).get(); }

// This reader lacks the store's key, so it cannot sign a receipt that the writers left unsigned.
double CountSignedReceipts(const std::string& store) {
  const AuditReport audit =
      Runtime({.pool = {.standby_tasks = 0}}).VerifyAudit({.store = store}).get();
  Check(audit.ok() && audit.waiting == 0, "the audit");
  return static_cast<double>(audit.receipts);
}

// A budget that allows one more call than `charged` must deny the second.
void CheckCharged(RuntimeOptions options, double charged) {
  options.policy = WithBudget(static_cast<int64_t>(charged) + 1);
  options.functions.Add("more", [] { return true; });
  CheckReturns(Runtime(options).Run("return [await more(), await more().catch(() => false)]").get(),
               Value::Array({true, false}), "the budget's total");
}

// What the server and the proxy have used so far, under the name of its figure for each write.
Figures UsedBy(Stores& stores) {
  Figures used;
  if (stores.server() != nullptr)
    used["cpu_server_us"] = 1e6 * CpuSecondsBelow(stores.server()->pid());
  if (stores.proxy() != nullptr) {
    used["cpu_proxy_us"] = 1e6 * stores.proxy()->CpuSeconds();
    used["round_trips"] = static_cast<double>(stores.proxy()->round_trips());
  }
  return used;
}

void WaitUntilReady(test::Child& writer) {
  try {
    writer.WaitForOutput("ready");
  } catch (const std::runtime_error&) {
    if (test::IsAlive(writer.pid())) throw;
    Check(false, "a writer: " + writer.Wait().err);
  }
}

WriterReport WaitForAll(std::list<test::Child>& writers) {
  WriterReport all;
  for (test::Child& writer : writers) {
    const test::Exit exit = writer.Wait();
    Check(exit.status == 0, "a writer: " + exit.err);
    const auto report = Value::Parse(exit.out.substr(exit.out.find('{'))).As<WriterReport>();
    all.warm_up_writes += report.warm_up_writes;
    all.writes += report.writes;
    all.appends += report.appends;
    all.commits += report.commits;
    all.own_cpu_seconds += report.own_cpu_seconds;
    all.task_cpu_seconds += report.task_cpu_seconds;
    all.written_at = std::max(all.written_at, report.written_at);
    all.signed_at = std::max(all.signed_at, report.signed_at);
  }
  return all;
}

}  // namespace

// A writer warms up, prints "ready", and starts the timed part at SIGUSR1.
void WriterMain() {
  sigset_t start;
  sigemptyset(&start);
  sigaddset(&start, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &start, nullptr);

  const auto job =
      Value::Parse(std::string(std::istreambuf_iterator<char>(std::cin), {})).As<WriterJob>();
  Runtime runtime({.store = job.store, .keys = {Key::FromHex(job.key)}});
  WarmUpZygote(runtime);
  if (job.budgets != Budgets::kNone)
    runtime.SetPolicy(
        WithBudget(kUnreachedLimit, job.budgets == Budgets::kOne ? "scope" : "principal"));
  WriterReport report{.warm_up_writes = WriteFor(kWarmUpTime, runtime, job.runs)};
  SignReceipts(runtime);
  std::cout << "ready\n" << std::flush;
  const Stats before = runtime.Stats().get();
  const double task_cpu_before = CpuSecondsBelow(getpid());
  int received = 0;
  sigwait(&start, &received);

  const double own_cpu_before = OwnCpuSeconds();
  report.writes = WriteFor(kWritingTime, runtime, job.runs);
  report.written_at = NowMs();
  SignReceipts(runtime);
  report.signed_at = NowMs();

  report.own_cpu_seconds = OwnCpuSeconds() - own_cpu_before;
  report.task_cpu_seconds = CpuSecondsBelow(getpid()) - task_cpu_before;
  const Stats after = runtime.Stats().get();
  report.appends = static_cast<double>(after.store_writes - before.store_writes);
  report.commits = static_cast<double>(after.store_commits - before.store_commits);
  std::cout << Value(report).text();
}

Figures DurableWrites(const Load& load) {
  Stores stores(load.backend);
  const RuntimeOptions options = stores.New();
  const WriterJob job{.store = options.store,
                      .key = options.keys[0].ToHex(),
                      .runs = load.runs / load.processes,
                      .budgets = load.budgets};
  const test::Command command{
      .arguments = {std::filesystem::read_symlink("/proc/self/exe"), "--writer"},
      .input = std::string(Value(job).text())};
  std::list<test::Child> writers;
  for (int i = 0; i < load.processes; ++i) writers.emplace_back(command);
  for (test::Child& writer : writers) WaitUntilReady(writer);
  const double receipts_before = CountSignedReceipts(stores.direct());
  const Figures used_before = UsedBy(stores);

  const double started_at = NowMs();
  for (const test::Child& writer : writers) test::Signal(writer.pid(), SIGUSR1);
  const WriterReport all = WaitForAll(writers);
  const double seconds = (all.signed_at - started_at) / 1000;

  Figures figures{{"cpu_runsdk_us", 1e6 * all.own_cpu_seconds / all.writes},
                  {"cpu_tasks_us", 1e6 * all.task_cpu_seconds / all.writes}};
  for (const auto& [name, used] : UsedBy(stores))
    figures[name] = (used - used_before.at(name)) / all.writes;
  double cpu_us = 0;
  for (const auto& [name, figure] : figures) cpu_us += name.starts_with("cpu_") ? figure : 0;

  const double receipts = CountSignedReceipts(stores.direct()) - receipts_before;
  Check(receipts >= 2 * all.writes, "the count of receipts");
  if (load.budgets == Budgets::kOne) CheckCharged(options, all.warm_up_writes + all.writes);

  figures.insert({{"per_second", all.writes / seconds},
                  {"cpu_total_us", cpu_us},
                  {"cores_busy", cpu_us * all.writes / seconds / 1e6},
                  {"receipts_per_second", receipts / seconds},
                  {"catch_up_ms", all.signed_at - all.written_at},
                  {"appends_per_commit", all.appends / all.commits}});
  return figures;
}

// One process signs at a time, so this rate bounds a whole fleet. A constraint that no row meets
// keeps the receipts waiting while they are made.
Figures Signing(Backend backend) {
  Stores stores(backend);
  const RuntimeOptions options = stores.New();
  Runtime writer({.store = stores.direct(), .keys = options.keys});
  stores.Sql("ALTER TABLE runsdk.receipts ADD CONSTRAINT closed CHECK (false)");
  const double writes = WriteFor(kWritingTime, writer, 64);
  writer.Close();
  stores.Sql("ALTER TABLE runsdk.receipts DROP CONSTRAINT closed");

  Runtime signer({.store = options.store, .keys = options.keys, .pool = {.standby_tasks = 0}});
  const double millis = MillisOf([&] { SignReceipts(signer); });
  Check(CountSignedReceipts(stores.direct()) == 2 * writes, "the count of receipts");
  return {{"per_second", 1000 * writes / millis}, {"receipts_per_second", 2000 * writes / millis}};
}

}  // namespace runsdk::bench
