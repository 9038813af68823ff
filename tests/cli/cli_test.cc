#include <sys/syscall.h>

#include <csignal>
#include <filesystem>

#include "cli/fixture.h"
#include "support/without.h"

namespace runsdk::test {
namespace {

using namespace std::string_literals;

TEST_F(Cli, PrintsLogsAndTheResult) {
  const Exit exit = Runsdk(
      {"run",
       scratch.Write(
           "a.ts",
           "console.log('out'); console.error('err'); return { n: input.n + 1, at: new Date(0) }"),
       "--input", R"({"n": 1})"});
  EXPECT_EQ(exit.status, 0);
  EXPECT_EQ(exit.out, "out\n{\"n\": 2, \"at\": Date(1970-01-01T00:00:00Z)}\n");
  EXPECT_EQ(exit.err, "err\n");
  EXPECT_TRUE(std::filesystem::exists(scratch / "state/runsdk/runs.db"));
}

TEST_F(Cli, QuotesTheFailingLine) {
  scratch.Write("a.ts", "const a = 1;\r\n\tconst é: string = '😀' + nope;\r\n");
  const Exit exit = Runsdk({"run", "a.ts"});
  EXPECT_EQ(exit.status, 1);
  EXPECT_EQ(exit.err,
            "SCRIPT_ERROR: ReferenceError: nope is not defined\n  at a.ts:2:27\n"
            "  2 | \tconst é: string = '😀' + nope;\n"
            "    | \t                        ^\n");
}

TEST_F(Cli, ReadsAScriptHoweverItWasSaved) {
  for (const std::string& bytes :
       {"\xEF\xBB\xBFreturn 7\r\n"s, "\xFF\xFEr\0e\0t\0u\0r\0n\0 \0007\0"s}) {
    EXPECT_EQ(Runsdk({"run", "-"}, bytes).out, "7\n");
  }
  EXPECT_TRUE(Contains(Runsdk({"run", "-"}, "\nreturn 'n\xE9'").err, "not UTF-8\n  at stdin:2"));
  EXPECT_TRUE(Contains(Runsdk({"run", "-"}, "7\0\n\0"s).err, "byte order mark"));
  EXPECT_TRUE(Contains(Runsdk({"run", "/dev/zero"}).err, "SIZE_LIMIT"));
}

TEST_F(Cli, NothingFromAScriptSteersTheTerminal) {
  const std::string source =
      R"(const s = '\x1b[2J\u202e\x9b'; console.log(s); files.write(s + '\nreq_1', s); return s)";
  const Exit paused = Runsdk({"run", "-", "--write", "work"}, source);
  EXPECT_TRUE(Contains(paused.out, R"(files.write(path: "\u001b[2J\u202e\u009b\nreq_1")"));
  for (const std::string& text :
       {paused.out, Runsdk({"pending"}).out, Runsdk({"pending", "--json"}).out}) {
    EXPECT_TRUE(std::ranges::all_of(text, [](char c) {
      return c == '\n' || (c >= ' ' && c <= '~');
    })) << text;
  }
  EXPECT_EQ(Json(Runsdk({"pending", "--json"}).out)[0]["args"][1].As<std::string>(),
            "\x1b[2J\xE2\x80\xAE\xC2\x9B");
}

TEST_F(Cli, ApprovingResumesFromAnyDirectory) {
  const Value paused = PauseWriter();
  EXPECT_EQ(Json(Runsdk({"pending", "--json"}).out), paused["requests"]);
  EXPECT_TRUE(Contains(Runsdk({"show", RunId(paused)}).out,
                       "files.write(path: \"a\", data: \"hello\")\n  2 | return Promise.all"));

  Command approve = Line({"approve", Id(paused, 0)});
  approve.directory = "/";
  EXPECT_EQ(Execute(approve).status, 3);
  EXPECT_EQ(ReadFile(scratch / "work/a"), "hello");

  const Exit denied = Runsdk({"--json", "deny", Id(paused, 1), "--reason", "not b"});
  EXPECT_EQ(denied.status, 0);
  EXPECT_EQ(Json(denied.out)["value"], Json(R"(["a","files.write was denied: not b"])"));
  EXPECT_FALSE(std::filesystem::exists(scratch / "work/b"));
  EXPECT_EQ(Runsdk({"show", RunId(paused), "--json"}).out, denied.out);
  EXPECT_EQ(Runsdk({"resume", RunId(paused), "--json"}).out, denied.out);
  EXPECT_EQ(Runsdk({"pending", "--json"}).out, "[]\n");
}

TEST_F(Cli, AsksInPlaceAtATerminal) {
  Command command =
      Line({"run", scratch.Write("a.ts", kWriter), "--write", "work"}, "what?\n Yes\nn\n");
  command.terminal = true;
  const Exit exit = Execute(command);
  EXPECT_EQ(exit.status, 0);
  EXPECT_TRUE(Contains(exit.out, R"(["a", "files.write was denied"])"));

  command.input = "later\ny\n";
  EXPECT_EQ(Execute(command).status, 3);
  EXPECT_EQ(ReadFile(scratch / "work/b"), "hello");
}

TEST_F(Cli, ApprovingGoesOnWithARunWhoseProcessWasKilled) {
  // A timer that is always due keeps it from pausing.
  Child child(Line({"run", "-", "--write", "work"},
                   "const again = () => setTimeout(again); again();"
                   "await files.write('a', 'done'); return 1"));
  WaitUntil([&] { return Runsdk({"pending", "--json"}).out != "[]\n"; });
  Signal(child.pid(), SIGKILL);
  EXPECT_EQ(child.Wait().status, 128 + SIGKILL);
  const Exit approved =
      Runsdk({"approve", Json(Runsdk({"pending", "--json"}).out)[0]["id"].As<std::string>()});
  EXPECT_EQ(approved.out, "1\n") << approved.err;
  EXPECT_EQ(ReadFile(scratch / "work/a"), "done");
}

TEST_F(Cli, CancelsARun) {
  const Value paused = PauseWriter();
  EXPECT_EQ(Runsdk({"cancel", RunId(paused)}).status, 0);
  EXPECT_TRUE(Contains(Runsdk({"approve", Id(paused, 0)}).err, "withdrawn"));
  EXPECT_EQ(Json(Runsdk({"show", RunId(paused), "--json"}).out)["error"]["code"], "CANCELLED");
}

TEST_F(Cli, CtrlCCancelsAndSigtermLeavesTheRunResumable) {
  for (const auto& [signal, said] :
       {std::pair{SIGINT, "CANCELLED"}, {SIGTERM, "To go on: runsdk resume"}}) {
    Child child(Line({"run", "-"}, "console.log('spinning'); for (;;) {}"));
    child.WaitForOutput("spinning");
    Signal(child.pid(), signal);
    const Exit exit = child.Wait();
    EXPECT_EQ(exit.status, 1);
    EXPECT_TRUE(Contains(exit.err, said));
  }
}

TEST_F(Cli, DecidesForAnotherApplicationWithoutResumingIt) {
  Runtime runtime({.store = scratch / "app.db"});
  runtime.Add("ask", [](Call& call) { return call.Ask("How many?"); });
  const Outcome paused = runtime.Run("return ask()", {.scope = "acme"}).get();
  const std::string& id = paused.requests.at(0).id;
  EXPECT_TRUE(Contains(Runsdk({"approve", id, "--store", "app.db"}).err, "INVALID_DECISION"));
  EXPECT_TRUE(Contains(
      Runsdk({"approve", id, "--store", "app.db", "--action", "answer", "--value", "3"}).out,
      "Recorded"));
  EXPECT_TRUE(
      Contains(Runsdk({"resume", paused.run_id, "--store", "app.db"}).err, "WRONG_APPLICATION"));
  EXPECT_TRUE(Completes(runtime.Resume(CheckpointOf(paused), {}, {.scope = "acme"}).get(), "3"));
}

TEST_F(Cli, AMistypedStoreIsNotTakenForAnEmptyOne) {
  for (const char* command : {"pending", "grants", "revocations"}) {
    const Exit listed = Runsdk({command, "--store", "typo.db"});
    EXPECT_NE(listed.status, 0);
    EXPECT_TRUE(Contains(listed.err, "there is no store at")) << listed.err;
  }
  EXPECT_FALSE(std::filesystem::exists(scratch / "typo.db"));
  EXPECT_EQ(Runsdk({"pending"}).status, 0);
}

TEST_F(Cli, DoesNotAdviseResumingTheRunOfAnotherApplication) {
  const Outcome asleep = Runtime({.store = scratch / "app.db", .application = "shop"})
                             .Run("await new Promise((done) => setTimeout(done, 3_600_000))")
                             .get();
  const Exit shown = Runsdk({"show", asleep.run_id, "--store", "app.db"});
  EXPECT_TRUE(Contains(shown.out + shown.err, "resume it in its application, \"shop\""));
  EXPECT_FALSE(Contains(shown.out + shown.err, "runsdk resume"));
}

TEST_F(Cli, AScriptCannotReadTheStoreInItsFolder) {
  Command command =
      Line({"run", "-", "--read", "work"},
           "return [await files.list(), await files.read('runs.db.key').catch((e) => e.code)]");
  command.environment = {"RUNSDK_STORE=work/runs.db"};
  EXPECT_EQ(Execute(command).out, "[[\"in.txt\"], \"PATH_DENIED\"]\n");
}

TEST_F(Cli, MisuseExitsWithTwoAndNamesTheCause) {
  for (const auto& [arguments, cause] :
       std::vector<std::pair<std::vector<std::string>, std::string>>{
           {{}, "SUBCOMMANDS"},
           {{"walk"}, "walk"},
           {{"run"}, "required"},
           {{"run", "none.js"}, "cannot read none.js: No such file"},
           {{"run", "work"}, "Is a directory"},
           {{"run", "-", "--input", "{a:1}"}, "--input: invalid JSON at byte 2"},
           {{"run", "-", "--read", "none"}, "cannot open the folder"},
           {{"run", "-", "--limit", "cpu=1"}, "\"cpu_ms\""},
           {{"run", "-", "--limit", "cpu_ms=1s"}, "whole number"},
           {{"run", "-", "--store", "work/in.txt"}, "INVALID_STORE"},
           {{"show", "run_0"}, "UNKNOWN_RUN"},
           {{"approve", "req_0"}, "UNKNOWN_REQUEST"}}) {
    const Exit exit = Runsdk(arguments);
    EXPECT_EQ(exit.status, 2) << cause;
    EXPECT_TRUE(Contains(exit.err + exit.out, cause));
  }
  EXPECT_EQ(Json(Runsdk({"cancel", "run_0", "--json"}).out)["error"]["code"], "UNKNOWN_RUN");
}

TEST_F(Cli, PrintsTypes) {
  EXPECT_FALSE(Contains(Runsdk({"types", "--read", "work"}).out, "write("));
  EXPECT_TRUE(Contains(Runsdk({"types", "--write", "work"}).out,
                       "write(path: string, data: string | Uint8Array | Blob, options?: {"));
}

TEST_F(Cli, HardensItsTasksIfAsked) {
  EXPECT_FALSE(Contains(Runsdk({"doctor"}).out, "no JIT"));
  EXPECT_TRUE(Contains(Runsdk({"doctor", "--hardened"}).out, "no JIT"));
}

TEST_F(Cli, DoctorTellsWhichLayersAreMissing) {
  const auto missing = [&](void (*prepare)()) {
    Command command = Line({"doctor", "--json"});
    command.prepare = prepare;
    std::string names;
    for (const SandboxLayer& layer : Json(Execute(command).out).As<SandboxReport>().layers)
      names += layer.active ? "" : layer.name + ";";
    return names;
  };
  EXPECT_FALSE(Contains(missing(nullptr), "seccomp"));
  EXPECT_TRUE(Contains(missing(Without<kLandlockCreateRuleset>), "landlock;"));
  EXPECT_TRUE(
      Contains(missing(Without<SYS_unshare>), "user namespace;mount namespace;network namespace;"));
}

TEST_F(Cli, WithoutSeccompNoScriptRuns) {
  Command command = Line({"run", "-"}, "return 1");
  command.prepare = Without<SYS_seccomp>;
  const Exit exit = Execute(command);
  EXPECT_EQ(exit.status, 2);
  EXPECT_TRUE(Contains(exit.err, "SANDBOX_UNAVAILABLE"));
}

TEST(WithoutSeccomp, AnApplicationMustSayThatItIsUnsafe) {
  // A filter holds for its thread and for what that starts.
  std::thread([] {
    Without<SYS_seccomp>();
    EXPECT_TRUE(Throws([] { Runtime(); }, code::kSandboxUnavailable, "seccomp"));
    Runtime runtime({.pool = {.unsafe_allow_no_seccomp = true}});
    EXPECT_TRUE(Completes(runtime.Run("return 1").get(), "1"));
    EXPECT_FALSE(runtime.InspectSandbox().get().layers.at(0).active);
  }).join();
}

}  // namespace
}  // namespace runsdk::test
