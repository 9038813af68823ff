// Whether the resume of a parked run slows down as the run's journal grows.

#include "fleet/rows.h"

namespace runsdk::bench {
namespace {

// A run that reads `bytes` of text, and then pauses again and again.
class PausingRun {
 public:
  PausingRun(Runtime& runtime, int64_t bytes)
      : runtime_(runtime),
        outcome_(runtime
                     .Run("if (input && (await read(input)).length !== input) throw new Error();"
                          "for (let n = 1; ; ) n = await gate(n)",
                          {.input = bytes})
                     .get()) {}

  // Approves the run's request, and returns the milliseconds until the run has paused again.
  double Resume() {
    const Checkpoint checkpoint{.run_id = outcome_.run_id};
    const std::vector decisions = {outcome_.requests.at(0).Approve("bench")};
    Outcome next;
    const double millis = MillisOf([&] { next = runtime_.Resume(checkpoint, decisions).get(); });
    outcome_ = std::move(next);
    ++resumes_;
    Check(outcome_.paused() && outcome_.requests.at(0).args[0] == Value(resumes_ + 1), "a resume");
    return millis;
  }

  void ResumeUntil(int64_t resumes) {
    while (resumes_ < resumes) Resume();
  }

  void Cancel() { runtime_.Cancel(outcome_.run_id).get(); }

 private:
  Runtime& runtime_;
  Outcome outcome_;
  int64_t resumes_ = 0;
};

}  // namespace

// Each median is of 21 resumes: the 10th of as many new runs, the 990th to the 1,010th of one run,
// and the first 21 after one run's large read. The three kinds take turns, so that the machine's
// load bears on all alike.
Figures ParkedResumes(Backend backend) {
  Stores stores(backend);
  Runtime runtime(stores.New());
  runtime.Add("read", {.effect = Effect::kRead}, [](size_t bytes) { return RandomText(bytes); });
  runtime.Add("gate", {.approval = kAlways}, [](int64_t n) { return n + 1; });
  WarmUpZygote(runtime);
  PausingRun long_run(runtime, 0);
  long_run.ResumeUntil(989);
  PausingRun large_run(runtime, 10'000'000);

  std::vector<double> tenth;
  std::vector<double> thousandth;
  std::vector<double> after_read;
  while (tenth.size() < 21) {
    PausingRun short_run(runtime, 0);
    short_run.ResumeUntil(9);
    Check(runtime.Stats().get().tasks_parked >= 3, "parking the runs");
    tenth.push_back(short_run.Resume());
    thousandth.push_back(long_run.Resume());
    after_read.push_back(large_run.Resume());
    short_run.Cancel();
  }
  return {{"10th_ms", Median(tenth)},
          {"1000th_ms", Median(thousandth)},
          {"1000th_ratio", Median(thousandth) / Median(tenth)},
          {"after_10MB_ms", Median(after_read)},
          {"after_10MB_ratio", Median(after_read) / Median(tenth)},
          {"first_after_10MB_ms", after_read[0]}};
}

}  // namespace runsdk::bench
