// What the command line does to help a person: help, suggestions, short ids and confirmations.

#include <filesystem>

#include "cli/fixture.h"

namespace runsdk::test {
namespace {

class CliUsage : public Cli {
 protected:
  // The marker and the first `digits` digits.
  static std::string Short(const std::string& id, size_t digits = 8) {
    return id.substr(0, id.find('_') + 1 + digits);
  }
  std::string Store() const { return scratch / "state/runsdk/runs.db"; }
};

TEST_F(CliUsage, HelpAndVersionAreCommands) {
  for (std::vector<std::string> words :
       std::vector<std::vector<std::string>>{{}, {"approve"}, {"audit"}, {"audit", "verify"}}) {
    std::vector<std::string> help{"help"};
    help.insert(help.end(), words.begin(), words.end());
    words.emplace_back("--help");
    const Exit exit = Runsdk(help);
    EXPECT_EQ(exit.status, 0);
    EXPECT_TRUE(Contains(exit.out, "--store"));
    EXPECT_EQ(exit.out, Runsdk(words).out);
  }
  const std::string version = Runsdk({"version"}).out;
  EXPECT_EQ(version, Runsdk({"--version"}).out);
  EXPECT_EQ(Json(Runsdk({"version", "--json"}).out)["version"].As<std::string>() + "\n", version);
}

TEST_F(CliUsage, SuggestsTheCommandOrFlagThatWasMeant) {
  for (const auto& [arguments, said] :
       std::vector<std::pair<std::vector<std::string>, std::string>>{
           {{"aprove", "req_1234"}, "no command \"aprove\". Did you mean `runsdk approve`?"},
           {{"audit", "verfy"}, "Did you mean `runsdk audit verify`?"},
           {{"help", "audit", "verfy"}, "Did you mean `runsdk audit verify`?"},
           {{"verify"}, "Did you mean `runsdk audit verify`?"},
           {{"run", "--inptu", "3", "a.js"}, "no flag --inptu. Did you mean --input?"},
           {{"prune", "--older-tan=3d"}, "no flag --older-tan. Did you mean --older-than?"},
           {{"pending", "-json"}, "Did you mean --json?"},
           {{"--scope=a", "pending"}, "Put it after `pending`."},
           {{"xylophone"}, "no command \"xylophone\".\nFor help: runsdk help\n"},
           {{"runs", "--xylophone"}, "no flag --xylophone.\nFor help: runsdk help runs\n"},
           {{"\x1b[2J"}, R"(no command "\u001b[2J")"},
           {{"runs", "extra"}, "not expected: extra"}}) {
    const Exit exit = Runsdk(arguments);
    EXPECT_EQ(exit.status, 2) << said;
    EXPECT_EQ(exit.out, "");
    EXPECT_TRUE(Contains(exit.err, said));
  }
}

TEST_F(CliUsage, EveryCommandTakesTheStartOfAnId) {
  const Value paused = PauseWriter();
  const std::string run = Short(RunId(paused));
  for (const char* command : {"show", "resume"})
    EXPECT_EQ(RunId(Json(Runsdk({command, run, "--json"}).out)), RunId(paused));
  EXPECT_EQ(RunId(Json(Runsdk({"show", run.substr(4), "--json"}).out)), RunId(paused));
  EXPECT_EQ(Runsdk({"wait", run, "--timeout", "0s"}).status, 3);
  EXPECT_EQ(Runsdk({"resume", "--dry-run", run}).status, 0);
  EXPECT_EQ(Runsdk({"audit", "replay", run}).status, 0);
  EXPECT_EQ(Json(Runsdk({"pending", "--after", Short(Id(paused, 0)), "--json"}).out),
            Value::Array({paused["requests"][1]}));
  for (const std::string& id : {run, Short(Id(paused, 0))})
    EXPECT_TRUE(Contains(Runsdk({"diff", id}).err, RunId(paused) + " has no staged changes"));
  EXPECT_TRUE(Contains(Runsdk({"login", Short(Id(paused, 0))}).err, "waits as " + Id(paused, 0)));

  const std::string fork = RunId(Json(Runsdk({"fork", run, "--json"}).out));
  EXPECT_TRUE(Runsdk({"runs", "--after", run}).out.starts_with(fork));
  EXPECT_EQ(Runsdk({"cancel", Short(fork)}).status, 0);

  EXPECT_EQ(Runsdk({"approve", Short(Id(paused, 0)), "--grant", "2", "--grant-per", "principal",
                    "--grant-for", "1h"})
                .status,
            3);
  EXPECT_EQ(Runsdk({"deny", Short(Id(paused, 1))}).status, 0);
  const auto grant = Json(Runsdk({"grants", "--json"}).out)[0]["id"].As<std::string>();
  EXPECT_TRUE(Runsdk({"grants", "revoke", Short(grant)}).out.starts_with(grant));
  const auto revocation =
      Json(Runsdk({"revoke", "--everything", "--json"}).out)["id"].As<std::string>();
  EXPECT_TRUE(Runsdk({"restore", Short(revocation)}).out.starts_with(revocation));

  Runsdk({"prune", "--older-than", "0s"});
  EXPECT_TRUE(Contains(Runsdk({"audit", "export", "--run", run}).out, RunId(paused)));
}

TEST_F(CliUsage, AnIdThatIsTooShortIsRefusedEvenIfItFitsOnlyOne) {
  const Value paused =
      Json(Runsdk({"run", "-", "--write", "work", "--json"}, "await files.write('a', '')").out);
  for (const std::string& typed : {std::string(), Short(Id(paused, 0), 0), Short(Id(paused, 0), 3)})
    EXPECT_TRUE(Contains(Runsdk({"approve", typed}).err, "too short"));
  for (const std::string& typed : {std::string("req_%%%%"), std::string("req"), RunId(paused)})
    EXPECT_TRUE(Contains(Runsdk({"approve", typed}).err, "there is no request " + typed));
  EXPECT_FALSE(std::filesystem::exists(scratch / "work/a"));
  EXPECT_EQ(Runsdk({"approve", Short(Id(paused, 0), 4)}).status, 0);
}

TEST_F(CliUsage, ThePrefixOfADecidedRequestNeverSelectsANewerRequest) {
  const Value paused = PauseWriter();
  const std::string prefix = Short(Id(paused, 0));
  // A decided request of another application and scope, whose id starts with the same digits.
  const std::string older = prefix + "0000000000000000";
  Sql(Store(),
      "INSERT INTO requests (id, run_id, application, scope, caller, sealed_request, open, "
      "settled, decisions, heard, sealed_decisions) VALUES ('" +
          older + "', 'run_1', 'shop', 'acme', '', x'', 0, 1, 1, 1, x'')");
  const Exit exit = Runsdk({"approve", Id(paused, 1), prefix});
  EXPECT_EQ(exit.status, 2);
  EXPECT_TRUE(Contains(exit.err, older + "\n  " + Id(paused, 0)));
  EXPECT_EQ(Json(Runsdk({"pending", "--json"}).out), paused["requests"]);
}

TEST_F(CliUsage, ThePrefixOfAnEndedRevocationNeverSelectsANewerRevocation) {
  PauseWriter();
  const auto ended = Json(Runsdk({"revoke", "--everything", "--json"}).out)["id"].As<std::string>();
  EXPECT_EQ(Runsdk({"restore", ended}).status, 0);
  const std::string newer = Short(ended) + "0000000000000000";
  Sql(Store(), "INSERT INTO revocations (id, target, sealed) VALUES ('" + newer + "', '', x'')");
  EXPECT_TRUE(Contains(Runsdk({"restore", Short(ended)}).err, newer + "\n  " + ended));
}

TEST_F(CliUsage, ListsOnlyTheFirstOfManyCandidates) {
  PauseWriter();
  Sql(Store(),
      "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 99) "
      "INSERT INTO receipts (number, run_id, text, signature, sealed_details) "
      "SELECT 1000 + i, printf('run_abcd%020d', i / 2), '', '', x'' FROM n");
  const std::string said = Runsdk({"show", "run_abcd0000"}).err;
  EXPECT_TRUE(Contains(said, "run_abcd00000000000000000009\n  and more\n"));
}

TEST_F(CliUsage, ADecisionIsConfirmedOnStandardError) {
  const Value paused = PauseWriter();
  const Exit approved = Runsdk({"approve", Short(Id(paused, 0)), "--by", "bo"});
  EXPECT_EQ(approved.err,
            "bo approved " + Id(paused, 0) + ": files.write(path: \"a\", data: \"hello\")\n");
  EXPECT_TRUE(approved.out.starts_with("The run " + RunId(paused) + " is paused."));
  const Exit denied = Runsdk({"deny", Id(paused, 1), "--by", "bo"});
  EXPECT_EQ(denied.err, "bo denied " + Id(paused, 1) +
                            ": files.write(path: \"b\", data: \"hello\")\nThe run " +
                            RunId(paused) + " completed.\n");
  EXPECT_EQ(denied.out, "[\"a\", \"files.write was denied\"]\n");

  EXPECT_EQ(Runsdk({"approve", Id(PauseWriter(), 0), "--json"}).err, "");
  const Value doomed =
      Json(Runsdk({"run", "-", "--write", "work", "--json"}, "await files.write('a', '')").out);
  EXPECT_TRUE(Runsdk({"deny", Id(doomed, 0)}).err.ends_with(RunId(doomed) + " failed.\n"));
}

TEST_F(CliUsage, HintsAtThePolicyOnlyWhereARoleIsMissing) {
  Runtime runtime({.store = scratch / "app.db"});
  const auto ask = [&](const std::string& name, const Approvers& approvers) {
    runtime.Add(name, {.approval = Verdict{.kind = Verdict::Kind::kAsk, .approvers = approvers}},
                [] {});
    return runtime.Run(name + "()", {.principal = "ann"}).get().requests.at(0).id;
  };
  const auto approve = [&](const std::string& id, std::vector<std::string> line) {
    line.insert(line.begin(), {"approve", id, "--store", "app.db"});
    return Runsdk(line).err;
  };
  const std::string pay = ask("pay", {.roles = {"finance"}, .count = 2, .not_self = true});
  scratch.Write("p.toml", "[roles]\nfinance = ['cfo', 'ceo']");
  EXPECT_TRUE(Contains(approve(pay, {"--by", "cfo"}), "pass it with --policy FILE"));
  for (const std::string& said :
       {approve(pay, {"--by", "eve", "--policy", "p.toml"}), approve(pay, {"--by", "ann"}),
        approve(ask("send", {.not_self = true}), {"--by", "ann"})}) {
    EXPECT_TRUE(Contains(said, "not among them (NOT_AN_APPROVER)"));
  }
  EXPECT_TRUE(Contains(approve(pay, {"--by", "cfo", "--policy", "p.toml"}), "waits for more"));
  EXPECT_EQ(approve(pay, {"--by", "ceo", "--policy", "p.toml"}),
            "ceo approved " + pay + ": pay()\n");
}

TEST_F(CliUsage, TakesTheStartOfAnIdInPostgres) {
  const std::string url = SharedPostgres().NewDatabase();
  const auto with_store = [&](std::vector<std::string> line) {
    line.insert(line.end(),
                {"--json", "--store", url, "--keys", scratch.Write("keys", TestKey().ToHex())});
    return Runsdk(line, "await files.write('a', '')");
  };
  const Value paused = Json(with_store({"run", "-", "--write", "work"}).out);
  EXPECT_EQ(with_store({"approve", Short(Id(paused, 0))}).status, 0);
  EXPECT_EQ(with_store({"show", Short(RunId(paused))}).status, 0);
  const auto revocation = Json(with_store({"revoke", "--everything"}).out)["id"].As<std::string>();
  EXPECT_EQ(with_store({"restore", Short(revocation)}).status, 0);
}

}  // namespace
}  // namespace runsdk::test
