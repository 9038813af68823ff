#include <sys/stat.h>

#include <csignal>
#include <filesystem>

#include "cli/fixture.h"

namespace runsdk::test {
namespace {

class CliSessions : public Cli {
 protected:
  Exit InSession(const std::string& source, std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"run", "-", "--session", "chat"});
    return Runsdk(flags, source);
  }
};

TEST_F(CliSessions, VariablesLastUntilAResetAndLabelsUntilARemoval) {
  const Exit first = InSession("const rows = [1, 2, 3]", {"--label", "private"});
  EXPECT_EQ(first.out, "");
  EXPECT_EQ(first.err, "New variables, from script-1:\n  rows: number[] (length 3)\n");
  const Value second = Json(InSession("rows.length", {"--json"}).out);
  EXPECT_EQ(second["value"], 3);
  EXPECT_EQ(Runsdk({"audit", "replay", RunId(second)}).status, 0);
  EXPECT_EQ(InSession("typeof rows", {"--principal", "somebody else"}).out, "undefined\n");

  EXPECT_TRUE(Contains(Runsdk({"sessions"}).out, "  chat  for somebody else  1 script  used "));
  const std::string shown = Runsdk({"sessions", "show", "chat"}).out;
  EXPECT_TRUE(Contains(shown, "  rows: number[] (length 3, about "));
  EXPECT_TRUE(Contains(shown, "Labels: private\n"));
  EXPECT_EQ(Runsdk({"sessions", "reset", "chat"}).status, 0);
  EXPECT_TRUE(
      Runsdk({"sessions", "show", "chat"}).out.ends_with("No variables.\nLabels: private\n"));
  EXPECT_EQ(Json(Runsdk({"sessions", "remove", "chat", "--json"}).out)["ok"], true);
  for (const char* verb : {"show", "reset", "remove"})
    EXPECT_TRUE(Contains(Runsdk({"sessions", verb, "chat"}).err, "(UNKNOWN_SESSION)"));
  EXPECT_TRUE(Contains(Runsdk({"erase", "--default-scope", "--by", "ann", "--yes"}).out,
                       "Removed 3 runs, 1 session,"));
}

TEST_F(CliSessions, AFailedScriptIsRepairedWithoutASecondWrite) {
  const std::string write = "const won = await kv.compareAndSet('a', undefined, 1);\n";
  const std::string failed =
      InSession(write + "throw Object.assign(new Error('no'), { status: 7 })", {"--kv"}).err;
  EXPECT_TRUE(Contains(failed, "  details: {\"status\": 7}\n"));
  EXPECT_TRUE(Contains(
      failed, "Writes that took effect:\n  kv.compareAndSet(\"a\", undefined, 1) gave true\n"));
  EXPECT_TRUE(Contains(failed, "Run the fixed script with --on-repeat reuse"));
  EXPECT_TRUE(
      Contains(Runsdk({"sessions", "show", "chat"}).out, "  kv.compareAndSet  done  in run_"));

  const std::string refused = InSession(write, {"--kv"}).err;
  EXPECT_TRUE(refused.starts_with("ALREADY_DONE: ")) << refused;
  EXPECT_TRUE(Contains(refused, "with --on-repeat reuse"));
  EXPECT_TRUE(Contains(refused, "with --on-repeat repeat"));
  EXPECT_EQ(InSession(write + "won", {"--kv", "--on-repeat", "reuse"}).out, "true\n");
  EXPECT_EQ(Runsdk({"run", "-", "--on-repeat", "reuse"}, "1").status, 2);
}

TEST_F(CliSessions, AnApprovalSaysWhatBecameOfTheVariables) {
  const auto pause = [&](const std::string& name) {
    const std::string source = "const " + name + " = 1; await files.write('" + name + "', '')";
    return Id(Json(InSession(source, {"--write", "work", "--json"}).out), 0);
  };
  const std::string older = pause("a");
  const std::string newer = pause("b");
  EXPECT_TRUE(Contains(Runsdk({"approve", older}).err, "variables were not kept"));
  EXPECT_TRUE(Contains(Runsdk({"approve", newer}).err, "from script-2:\n  b: number\n"));
}

TEST_F(CliSessions, NoVariableOrDetailSteersTheTerminal) {
  const std::string source = R"(const s = '\x1b[2J\u202e\nfake'; const o = { [s]: 1 };
      globalThis[s] = 1; await kv.set('k', s); throw Object.assign(new Error(), { [s]: s }))";
  for (const std::string& text :
       {InSession(source, {"--kv"}).err, Runsdk({"sessions", "show", "chat"}).out}) {
    EXPECT_TRUE(Contains(text, "  o: {"));
    EXPECT_EQ(text.find("\nfake"), std::string::npos) << text;
    EXPECT_TRUE(std::ranges::all_of(text, [](char c) {
      return c == '\n' || (c >= ' ' && c <= '~');
    })) << text;
  }
}

TEST_F(CliSessions, ANamedSessionOutlastsItsMcpServer) {
  ASSERT_EQ(mkfifo((scratch / "pipe").c_str(), 0600), 0);
  const auto execute = [&](const std::string& source) {
    Command command = Line(
        {"mcp", "--session", "chat", "--no-check"},
        R"({"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18"}})"
        "\n"
        R"({"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"execute","arguments":{"code":")" +
            source + "\"}}}\n");
    // The server has the pipe open for writing too, so its input does not end before it answers.
    command.arguments.insert(
        command.arguments.begin(),
        {"/bin/sh", "-c", R"(exec 3<>pipe; /bin/cat >&3; exec "$0" "$@" <&3)"});
    Child server(command);
    server.WaitForOutput("isError");
    kill(server.pid(), SIGTERM);
    return server.Wait().out;
  };
  EXPECT_TRUE(Contains(execute("const n = 41; nope()"), "SCRIPT_ERROR"));
  EXPECT_TRUE(Contains(execute("n + 1"), "Result: 42"));
  EXPECT_EQ(Json(Runsdk({"sessions", "--application", "runsdk-mcp", "--json"}).out)[0]["scripts"],
            2);
  EXPECT_EQ(Runsdk({"check", "-", "--session", "chat", "--application", "runsdk-mcp"}, "n").status,
            0);
  EXPECT_EQ(Runsdk({"check", "-", "--session", "chat"}, "n").status, 1);
}

TEST_F(CliSessions, CheckQuotesEachProblemAndMakesNoStore) {
  scratch.Write("a.js", "await files.read('in.txt');\nawait files.raed('in.txt');\n");
  scratch.Write("runsdk.toml", "[kv]");
  const Exit wrong = Runsdk({"check", "a.js", "--read", "work", "--config", "runsdk.toml"});
  EXPECT_EQ(wrong.status, 1);
  EXPECT_TRUE(wrong.out.starts_with("a.js:2:13: ")) << wrong.out << wrong.err;
  EXPECT_TRUE(wrong.out.ends_with("  2 | await files.raed('in.txt');\n    |             ^\n"));
  EXPECT_FALSE(std::filesystem::exists(scratch / "state/runsdk/runs.db"));

  EXPECT_TRUE(Runsdk({"run", "a.js", "--read", "work", "--check"}).err.starts_with("TYPE_ERROR: "));
  InSession("const rows = [1]");
  const Exit right = Runsdk({"check", "-", "--session", "chat", "--json"}, "rows.length");
  EXPECT_EQ(right.status, 0);
  EXPECT_EQ(right.out, "{\"problems\":[]}\n");
}

}  // namespace
}  // namespace runsdk::test
