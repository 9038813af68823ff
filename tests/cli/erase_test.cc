// The commands that erase, prune and copy a store, and that rotate its signing key.

#include <filesystem>

#include "cli/fixture.h"

namespace runsdk::test {
namespace {

class CliErase : public Cli {
 protected:
  std::string RunAs(const std::string& scope, const std::string& principal) const {
    return RunId(
        Json(Runsdk({"run", "-", "--kv", "--json", "--scope", scope, "--principal", principal},
                    "await kv.set('last', 1)")
                 .out));
  }
  size_t CountRuns(std::vector<std::string> filters = {}) const {
    filters.insert(filters.begin(), {"runs", "--json"});
    return Json(Runsdk(filters).out).As<std::vector<Value>>().size();
  }
};

TEST_F(CliErase, RefusesWhatCouldRemoveMoreThanWasMeant) {
  RunAs("acme", "ada");
  for (const auto& line : std::vector<std::vector<std::string>>{
           {"erase", "--by", "dpo", "--yes"},
           {"erase", "--scope", "acme", "--yes"},
           {"erase", "--scope", "acme", "--by", "dpo"},
           {"erase", "--scope", "acme", "--by", "", "--yes"},
           {"erase", "--scope", "acme", "--by", "dpo", "--yes", "--principal", ""},
           {"erase", "--scope", "acme", "--by", "dpo", "--yes", "--run", ""},
           {"erase", "--scope", "acme", "--by", "dpo", "--yes", "--store", "mistyped.db"},
           {"erase", "--scope", "", "--by", "dpo", "--yes"},
           {"erase", "--scope", "acme", "--default-scope", "--by", "dpo", "--yes"},
           {"erase", "--scope", "acme", "--by", "dpo", "--yes", "--store", ""},
           {"prune"},
           {"prune", "--older-than", "0s", "--principal", ""},
           {"prune", "--older-than", "0s", "--receipts-older-than", ""}}) {
    EXPECT_EQ(Runsdk(line, "y\n").status, 2) << Value(line).text();
  }
  EXPECT_EQ(Runsdk({"erase", "--default-scope", "--by", "dpo", "--yes"}).status, 0);
  EXPECT_TRUE(Contains(Runsdk({"erase", "--scope", "Acme", "--by", "dpo", "--yes"}).out,
                       "Found nothing to erase of the scope \"Acme\""));
  EXPECT_EQ(
      Runsdk({"erase", "--scope", "acme", "--principal", "{}", "--by", "dpo", "--yes"}).status, 0);
  EXPECT_EQ(Runsdk({"prune", "--older-than", "0s", "--scope", ""}).status, 0);
  EXPECT_EQ(Runsdk({"prune", "--older-than", "0s", "--principal", "bob"}).status, 0);
  EXPECT_EQ(CountRuns({"--scope", ""}), 0);
  EXPECT_EQ(CountRuns({"--principal", "ada"}), 1);
}

TEST_F(CliErase, AsksAtATerminal) {
  const std::string run = RunAs("acme", "ada");
  RunAs("acme", "ada");
  const auto answer = [&](const std::string& typed) {
    Command command =
        Line({"erase", "--scope", "acme", "--run", run.substr(0, 12), "--by", "dpo"}, typed);
    command.terminal = true;
    return Execute(command);
  };
  const Exit declined = answer("\n");
  EXPECT_EQ(declined.status, 1);
  EXPECT_TRUE(Contains(declined.out, "This erases the run " + run + " of the scope \"acme\""));
  EXPECT_EQ(CountRuns(), 2);
  EXPECT_TRUE(Contains(answer("Yes\n").out, "Removed 1 run,"));
  EXPECT_EQ(CountRuns(), 1);
}

TEST_F(CliErase, ExplainsWhatItKept) {
  RunAs("acme", "bob");
  RunAs("acme", "ada");
  EXPECT_EQ(Runsdk({"secret", "set", "a", "--principal", "ada"}, "x").status, 2);
  Runsdk({"secret", "set", "a", "--scope", "acme", "--principal", "ada"}, "x");
  Runsdk({"secret", "set", "b"}, "x");
  const std::string said =
      Runsdk({"erase", "--scope", "acme", "--principal", "ada", "--by", "dpo", "--yes"}).out;
  EXPECT_TRUE(Contains(said, "0 items, 1 secret,"));
  EXPECT_TRUE(Contains(said, "Kept 1 shared item"));
  EXPECT_TRUE(Contains(said, "Kept 1 row"));
  EXPECT_EQ(Runsdk({"audit", "verify", "-"}, Runsdk({"audit", "export"}).out).status, 0);
}

TEST_F(CliErase, AnAuditOfTheWrongThingSaysSo) {
  RunAs("acme", "ada");
  const std::string key = scratch.Write("key", Runsdk({"audit", "key"}).out);
  EXPECT_EQ(Runsdk({"audit", "key", "--store", "mistyped.db"}).status, 2);
  EXPECT_TRUE(Contains(Runsdk({"audit", "verify", "-", "--key", key}, "").err, "no receipts"));
  const std::string fenced = "```\n" + Runsdk({"audit", "export"}).out + "```\n";
  EXPECT_TRUE(Contains(Runsdk({"audit", "verify", "-"}, fenced).out, "not a signed JSON object"));

  // The receipt that lists the blanks is the one that is cut off.
  Runsdk({"erase", "--scope", "acme", "--by", "dpo", "--yes"});
  const auto head = Json(Runsdk({"audit", "verify", "--json"}).out)["head"].As<std::string>();
  std::string lines = Runsdk({"audit", "export"}).out;
  lines.resize(lines.rfind('\n', lines.size() - 2) + 1);
  EXPECT_TRUE(Contains(Runsdk({"audit", "verify", "-", "--head", head}, lines).out, "cut short"));
  EXPECT_TRUE(Contains(Runsdk({"audit", "verify", "-"}, lines).out, "no erasure lists it"));
}

TEST_F(CliErase, ABackupHasTheRequestsAndVerifiesWithARetiredKey) {
  const Value paused = PauseWriter();
  const std::string old_key = scratch.Write("old", Runsdk({"audit", "key"}).out);
  const std::string new_key = Runsdk({"audit", "rotate-key"}).out;
  EXPECT_EQ(Runsdk({"audit", "key"}).out, new_key);
  EXPECT_TRUE(Contains(Runsdk({"backup", "copy.db"}).out, "copy.db.key"));
  EXPECT_EQ(Runsdk({"backup", "copy.db"}).status, 2);
  EXPECT_TRUE(Contains(Runsdk({"pending", "--store", "copy.db"}).out, Id(paused, 0)));
  EXPECT_EQ(Runsdk({"audit", "verify", "--store", "copy.db", "--key", old_key}).status, 0);
}

TEST_F(CliErase, AStoreInMemoryMakesNoFile) {
  EXPECT_EQ(
      Runsdk({"run", "-", "--kv", "--store", ":memory:"}, "await kv.set('a', 7); kv.get('a')").out,
      "7\n");
  for (const auto& entry : std::filesystem::directory_iterator(scratch.path()))
    EXPECT_EQ(entry.path().filename(), "work");
}

}  // namespace
}  // namespace runsdk::test
