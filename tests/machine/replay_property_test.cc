#include <string>

#include "support/harness.h"
#include "support/property.h"
#include "support/simulation.h"

namespace runsdk::test {
namespace {

// Every promise is kept, and awaited before the script ends, so that no request is withdrawn.
constexpr char kScriptStart[] = R"js(
const trace = [], started = [];
const keep = (promise) => (started.push(promise), promise.catch(() => {}), promise);
const note = (x) => (trace.push([x, Date.now()]), x);
const sleep = (ms) => keep(new Promise((done) => setTimeout(done, ms, 'slept ' + ms)));
)js";

constexpr char kEpilogue[] = R"js(
for (let seen = 0; seen < started.length; seen++) {
  await started[seen].catch(() => {});
  await new Promise((done) => setTimeout(done, seen === started.length - 1 ? 1 : 0));
}
)js";

// Few different values, so that calls and timers often end at the same moment.
std::string SomeMillis() { return std::to_string(1 + (Pick(5) * Pick(4) * 10)); }

std::string Plain() {
  static const std::vector<std::string> kChoices = {
      "Math.random()",
      "Date.now()",
      "new Date().toLocaleString()",
      "trace.length",
      "new Intl.DateTimeFormat(undefined, { timeStyle: 'full', }).format()",
      "new Map([[Math.random() < 0.5, new Date()]])",
      "[undefined, NaN, 2n ** 70n]",
      "'text'"};
  return kChoices[static_cast<size_t>(Pick(static_cast<int>(kChoices.size())))];
}

std::string Promise(int depth);

std::string Several(int depth) {
  std::string list = "[" + Promise(depth);
  for (int more = Pick(3); more >= 0; --more) list += ", " + Promise(depth);
  return list + "]";
}

// An expression whose value is a promise.
std::string Promise(int depth) {
  switch (Pick(depth == 0 ? 5 : 13)) {
    case 0:
    case 1:
      return "keep(act(" + SomeMillis() + ", " + Plain() + ").then(note))";
    case 2:
      return "keep(fail(" + SomeMillis() + ", " + Plain() + "))";
    case 3:
      return "sleep(" + SomeMillis() + ").then(note)";
    case 4:
      return "keep(act(1 + Math.floor(Math.random() * 30), " + Plain() + "))";
    case 5:
      return "keep(Promise.all(" + Several(depth - 1) + "))";
    case 6:
      return "keep(Promise.race(" + Several(depth - 1) + ").then(note))";
    case 7:
      return "keep(Promise.any(" + Several(depth - 1) + "))";
    case 8:
      return "keep(Promise.allSettled(" + Several(depth - 1) +
             ").then((all) => all.map((r) => r.status)))";
    case 9:
      return "(Math.random() < 0.5 ? " + Promise(depth - 1) + " : " + Promise(depth - 1) + ")";
    case 10:
      return "keep((async () => { try { return await " + Promise(depth - 1) +
             "; } catch (e) { note(e.code); return await " + Promise(depth - 1) +
             "; } finally { console.log('finally', Date.now()); } })())";
    case 11:
      return "keep(new Promise((done) => { let n = 0; const id = setInterval(() => { keep(act(" +
             SomeMillis() + ", note(++n))); if (n === 2) done(clearInterval(id)); }, " +
             SomeMillis() + "); }))";
    default:
      return "keep(" + Promise(depth - 1) + ".then((x) => keep(act(" + SomeMillis() +
             ", [x, Math.random()]))))";
  }
}

std::string AnyScript() {
  std::string source = kScriptStart;
  for (int steps = Pick(4); steps >= 0; --steps) {
    source += Pick(4) == 0 ? Promise(2) + ";\n"
                           : "try { console.log(await " + Promise(2) +
                                 "); } catch (e) { note(e.message); }\n";
  }
  return source + kEpilogue +
         (Pick(5) == 0 ? "await fail(1, trace);" : "return [trace, Math.random(), Date.now()];");
}

std::string Summary(const Outcome& outcome) {
  Outcome comparable = outcome;
  comparable.usage = {};
  comparable.logs.clear();
  return std::string(comparable.ToValue().text());
}

TEST(Replay, PausingAtEveryPointChangesNothing) {
  Simulation simulation;
  int pauses = 0;
  size_t effects = 0;
  CheckProperty(120, [&] {
    const std::string source = AnyScript();
    const int seed = Pick(1000);
    RC_LOG() << source;
    const auto straight = simulation.Run(source, Simulation::Mode::kStraight, seed);
    const auto paused = simulation.Run(source, Simulation::Mode::kPauseEverywhere, seed);

    RC_ASSERT(straight.attempts == 1);
    RC_ASSERT(straight.outcome.completed() || straight.outcome.error.code == "PLANNED");
    RC_ASSERT(Summary(paused.outcome) == Summary(straight.outcome));
    RC_ASSERT(paused.effects == straight.effects);
    RC_ASSERT(paused.logs == straight.logs);
    pauses += paused.attempts - 1;
    effects += paused.effects.size();
  });
  // The generator must keep making scripts that do something.
  EXPECT_GT(pauses, 500);
  EXPECT_GT(effects, 500U);
}

TEST(Replay, TheSeedDecidesChance) {
  Simulation simulation;
  const auto draw = [&](int seed) {
    return simulation.Run("return Math.random()", Simulation::Mode::kStraight, seed).outcome.value;
  };
  EXPECT_EQ(draw(1), draw(1));
  EXPECT_NE(draw(1), draw(2));
}

}  // namespace
}  // namespace runsdk::test
