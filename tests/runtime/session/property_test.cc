#include "support/property.h"

#include <deque>
#include <set>

#include "runtime/session/fixture.h"

namespace runsdk::test {
namespace {

std::string SomeName() { return "v" + std::to_string(Pick(4)); }

// `use` reads a variable of any kind, and changes the state that it closes over.
constexpr char kFirstScript[] = R"js(
var v0 = 0, v1 = [1], v2 = 'two', v3 = new Map();
function use(x) {
  if (typeof x === 'function') return /^class/.test(String(x)) ? new x().step() : x();
  return x?.step?.() ?? (Array.isArray(x) ? x.push(x.length) : x instanceof Map ? x.set(x.size, 1).size : x);
})js";

std::string SomeValue() {
  const std::string name = SomeName();
  const std::string digit = std::to_string(Pick(3));
  const std::vector<std::string> choices = {
      digit,
      "[use(" + name + ")]",
      "await tools.count()",
      "(await credit('c', " + digit + ")).id",
      "await tools.gate(" + digit + ")",
      "await Promise.all([tools.echo(" + digit + "), tools.slow(1, 2)])",
      "(() => { let n = " + digit + "; return () => [n++, typeof " + name + "] })()",
      "new (class { #n = " + digit + "; step() { return this.#n++ } })()"};
  return choices[static_cast<size_t>(Pick(static_cast<int>(choices.size())))];
}

// A script declares each name at most once, since a second declaration would be a syntax error.
std::string SomeScript() {
  std::string source;
  const int first = Pick(4);
  for (int i = 0, count = 1 + Pick(3); i < count; ++i) {
    const std::string name = "v" + std::to_string((first + i) % 4);
    const std::string other = SomeName();
    const std::string value = SomeValue();
    const std::vector<std::string> choices = {
        "const " + name + " = " + value,
        "let [" + name + "] = [" + value + "]",
        "globalThis." + name + " = " + value,
        "function " + name + "() { return typeof " + other + " }",
        "class " + name + " { static made = 0; step() { return ++this.constructor.made } }",
        "console.log(use(" + other + "))",
        "setTimeout(() => { " + name + " = 'late' }, 3000); " + name + " = " + value};
    source += choices[static_cast<size_t>(Pick(static_cast<int>(choices.size())))] + ";\n";
  }
  static const std::vector<std::string> kEndings = {
      "throw new Error('planned');", "use(v1); for (;;) console.log('x'.repeat(5000));",
      "const = ;"};
  if (const auto ending = static_cast<size_t>(Pick(9)); ending < kEndings.size())
    source += kEndings[ending];
  return source + "\nreturn [v0, v1, v2, v3].map(use)";
}

struct Move {
  // Scripts that start together. With none, the oldest paused run is approved.
  std::vector<std::string> scripts;
  OnRepeat on_repeat = OnRepeat::kRefuse;
};

// Gives the scripts, and all that an application could see of them, except for ids.
std::vector<std::string> PlayMoves(const std::vector<Move>& moves, bool restarts,
                                   std::set<SessionChange>& changes) {
  const Scratch scratch;
  RuntimeOptions options = Talk::WithStore(scratch);
  options.limits.log_bytes = 20'000;
  Talk talk(options);
  talk.Say(kFirstScript);
  std::vector<std::string> seen;
  std::deque<Outcome> paused;
  const auto note = [&](const Outcome& outcome) {
    changes.insert(ChangeOf(outcome));
    seen.emplace_back(
        Value::Array({outcome.status, outcome.value, outcome.error.code, outcome.error.stack,
                      outcome.logs.size(), Statuses(outcome), outcome.session})
            .text());
    if (outcome.paused()) paused.push_back(outcome);
  };
  for (const auto& [scripts, on_repeat] : moves) {
    if (restarts) talk.Restart();
    seen.insert(seen.end(), scripts.begin(), scripts.end());
    std::vector<std::future<Outcome>> started;
    started.reserve(scripts.size());
    for (const std::string& script : scripts)
      started.push_back(talk.Start(script, {.on_repeat = on_repeat}));
    for (auto& outcome : started) note(outcome.get());
    if (!scripts.empty() || paused.empty()) continue;
    note(talk.Approve(paused.front()));
    paused.pop_front();
  }
  seen.emplace_back(Value::Array({talk.credits(), talk.tools.counted->load(),
                                  talk.tools.gated->load(), talk.Describe().variables})
                        .text());
  return seen;
}

TEST(SessionProperty, ANewProcessAtEveryStepGivesWhatALiveTaskGives) {
  std::set<SessionChange> changes;
  CheckProperty(20, [&] {
    std::vector<Move> moves(static_cast<size_t>(4 + Pick(6)));
    for (Move& move : moves) {
      move.on_repeat = static_cast<OnRepeat>(Pick(3));
      for (int count = std::array{0, 0, 1, 1, 1, 3}.at(static_cast<size_t>(Pick(6))); count > 0;
           --count)
        move.scripts.push_back(SomeScript());
    }
    RC_ASSERT(PlayMoves(moves, false, changes) == PlayMoves(moves, true, changes));
  });
  EXPECT_EQ(changes, (std::set{SessionChange::kPending, SessionChange::kKept,
                               SessionChange::kUnchanged, SessionChange::kSuperseded}));
}

}  // namespace
}  // namespace runsdk::test
