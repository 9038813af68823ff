#include <filesystem>
#include <numeric>

#include "cli/fixture.h"
#include "support/property.h"

namespace runsdk::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

Exit GitApply(const std::string& folder, const std::string& patch) {
  return Execute(
      {.arguments = {RUNSDK_GIT, "apply"},
       .environment = {"GIT_CEILING_DIRECTORIES=" + fs::path(folder).parent_path().string()},
       .input = patch,
       .directory = folder});
}

std::map<std::string, std::string> FilesUnder(const std::string& folder) {
  std::map<std::string, std::string> files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file())
      files[entry.path().lexically_relative(folder)] = ReadFile(entry.path());
  }
  return files;
}

class Staged : public testing::Test {
 protected:
  Staged() {
    scratch.Write("in/a.txt", "one\ntwo\n");
    scratch.Write("in/sub/b.txt", "B");
  }

  // Each in a new runtime, so that nothing is left but what the journal has.
  Runtime Open() const {
    return Runtime({.functions = Files(options), .store = scratch / "runs.db"});
  }
  Outcome Run(const std::string& source, const RunOptions& given = {}) const {
    return Open().Run(source, given).get();
  }
  Outcome Approve(const Outcome& paused) const {
    return Open().Resume(CheckpointOf(paused), ApproveAll(paused)).get();
  }
  static std::string DiffOf(const Outcome& paused) {
    return paused.requests.at(0).args[0]["diff"].As<std::string>();
  }

  Scratch scratch;
  FilesOptions options{.write = scratch / "in", .staged = true};
};

TEST_F(Staged, WritesAreReadBackAndAskOnceAtTheEnd) {
  const auto before = FilesUnder(scratch / "in");
  const Outcome paused = Run(R"(
    await files.write('a.txt', (await files.read('a.txt')).replace('two', '2'));
    await Promise.all([files.write('new/c.txt', 'C\n'), files.remove('sub/b.txt'), files.write('gone', '')]);
    await files.remove('gone');
    await files.remove('sub');
    return [await files.read('a.txt'), await files.list(), await files.glob('**'), (await files.stat('new/c.txt')).size,
            await files.read('sub/b.txt').catch((e) => e.code), typeof files.apply];)");
  ASSERT_EQ(paused.requests.size(), 1U) << testing::PrintToString(paused);
  EXPECT_EQ(paused.requests[0].function, "files.apply");
  EXPECT_TRUE(
      Contains(DiffOf(paused), "--- a/a.txt\n+++ b/a.txt\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n"));
  EXPECT_FALSE(Contains(DiffOf(paused), "gone"));
  EXPECT_EQ(FilesUnder(scratch / "in"), before);
  EXPECT_TRUE(Completes(Run("return files.read('a.txt')"), R"("one\ntwo\n")"));

  EXPECT_TRUE(Completes(
      Approve(paused),
      R"([ "one\n2\n",["a.txt","new/"],["a.txt","new/c.txt"],2,"NOT_FOUND","undefined"])"));
  EXPECT_EQ(FilesUnder(scratch / "in"),
            (std::map<std::string, std::string>{{"a.txt", "one\n2\n"}, {"new/c.txt", "C\n"}}));
  EXPECT_FALSE(fs::exists(scratch / "in/sub"));
}

TEST_F(Staged, WritesOutlastAPause) {
  const Tools tools;
  const Outcome first =
      Run("await files.write('x', '1'); await tools.gate(0); await files.write('x', await "
          "files.read('x') + 2)",
          {.functions = tools.functions});
  const Outcome second =
      Open().Resume(CheckpointOf(first), ApproveAll(first), {.functions = tools.functions}).get();
  EXPECT_TRUE(Approve(second).completed());
  EXPECT_EQ(ReadFile(scratch / "in/x"), "12");
}

TEST_F(Staged, NothingChangesWithoutAnApprovalOfAScriptThatEndedWell) {
  const auto before = FilesUnder(scratch / "in");
  EXPECT_TRUE(Fails(Run("await files.write('x', ''); throw new Error('no')"), code::kScriptError));
  EXPECT_TRUE(Completes(
      Run("await files.write('sub/b.txt', 'x'); await files.write('sub/b.txt', 'B'); return 1"),
      "1"));
  const Outcome paused = Run("await files.write('x', '')", {.allow = {{"files.write"}}});
  Decision edit = paused.requests.at(0).Approve("user:4");
  edit.args = paused.requests[0].args;
  const Outcome again = Open().Resume(CheckpointOf(paused), {edit}).get();
  EXPECT_TRUE(
      Fails(Open().Resume(CheckpointOf(again), {again.requests.at(0).Deny("user:4", "no")}).get(),
            code::kApprovalDenied));
  EXPECT_EQ(FilesUnder(scratch / "in"), before);
}

TEST_F(Staged, NoneIsAppliedIfAFileChangedUnderneath) {
  const std::vector<std::function<void()>> meddlings{
      [&] { scratch.Write("in/a.txt", "one\nTWO\n"); },
      [&] { scratch.Write("in/new/c.txt", "theirs"); },
      [&] { scratch.Write("in/sub/b.txt", "kept"); },
      [&] { fs::create_symlink("sub", scratch / "in/new"); },
      [&] { fs::remove(scratch / "in/a.txt"); }};
  for (const auto& meddle : meddlings) {
    // Under gVisor, remove_all would follow the link.
    if (fs::is_symlink(scratch / "in/new")) fs::remove(scratch / "in/new");
    fs::remove_all(scratch / "in/new");
    const Outcome paused =
        Run("await files.write('a.txt', '1'); await files.write('new/c.txt', 'C'); await "
            "files.remove('sub/b.txt')");
    meddle();
    const auto before = FilesUnder(scratch / "in");
    EXPECT_TRUE(Fails(Approve(paused), code::kFileChanged, "none was applied"));
    EXPECT_EQ(FilesUnder(scratch / "in"), before);
  }
}

TEST_F(Staged, OfTwoThatMakeTheSameChangeTheSecondIsRefused) {
  const std::string source = "await files.write('sub/b.txt', await files.read('sub/b.txt') + 1)";
  const std::array both{Run(source), Run(source)};
  EXPECT_TRUE(Approve(both[0]).completed());
  EXPECT_TRUE(Fails(Approve(both[1]), code::kFileChanged));
}

// Its writes fail, or the first try of each is left in doubt.
class Faltering final : public FileBackend {
 public:
  explicit Faltering(bool in_doubt) : in_doubt_(in_doubt) {}
  std::optional<FileInfo> Stat(Call&, const std::string&) override { return std::nullopt; }
  std::vector<std::string> List(Call&, const std::string&) override { return {}; }
  std::string Read(Call&, const std::string&, int64_t, int64_t) override { return ""; }
  void Write(Call& call, const std::string&, std::string_view) override {
    if (!in_doubt_) throw ScriptError("FULL", "it is full");
    if (!call.retried()) throw OutcomeUnknown("timed out");
  }

 private:
  bool in_doubt_;
};

TEST_F(Staged, AFailureTakesAllBackAndOneInDoubtGoesOn) {
  fs::permissions(scratch / "in/a.txt", fs::perms(0700));
  const auto before = FilesUnder(scratch / "in");
  const std::string source =
      "await files.remove('a.txt'); await files.write('new/deep/c', 'C'); await files.write('z/z', "
      "'')";
  options.mounts = {{.name = "z", .backend = std::make_shared<Faltering>(false), .staged = true}};
  EXPECT_TRUE(Fails(Approve(Run(source)), "FULL", "no change was applied"));
  EXPECT_EQ(FilesUnder(scratch / "in"), before);
  EXPECT_EQ(fs::status(scratch / "in/a.txt").permissions(), fs::perms(0700));
  EXPECT_FALSE(fs::exists(scratch / "in/new"));
  options.mounts[0].backend = std::make_shared<Faltering>(true);
  EXPECT_TRUE(Approve(Run(source)).completed());
  EXPECT_EQ(ReadFile(scratch / "in/new/deep/c"), "C");
}

TEST_F(Staged, TheWriteFailsThatWouldMakeThemTooLargeToShow) {
  EXPECT_TRUE(Fails(Run("for (const name of 'aaaabcd') await files.write(name, name.repeat(2000))",
                        {.limits = {.value_bytes = 10'000}}),
                    code::kSizeLimit, "\"d\" would take"));
}

TEST_F(Staged, AWriteIsRefusedIfItsFileChangedSinceItWasRead) {
  const auto meddle = FunctionSet().Add("meddle", [&] { scratch.Write("in/a.txt", "theirs"); });
  EXPECT_TRUE(Fails(Run("const text = await files.read('a.txt'); await meddle(); await "
                        "files.write('a.txt', text + 1)",
                        {.functions = meddle}),
                    code::kFileChanged, "read it again"));
}

TEST_F(Staged, WhatCouldNotBeAppliedIsRefusedAtOnce) {
  fs::create_symlink("sub", scratch / "in/link");
  options = {.mounts = {{.name = ".", .path = scratch / "in", .staged = true, .max_bytes = 20}}};
  for (const auto& [call, code] : std::vector<std::pair<std::string, std::string>>{
           {"write('.env', '')", code::kPathDenied},
           {"write('link/b.txt', '')", code::kPathDenied},
           {"write('../x', '')", code::kPathDenied},
           {"write('sub', '')", code::kFileError},
           {"write('a.txt/x', '')", code::kFileError},
           {"remove('sub')", code::kFileError},
           {"remove('none')", code::kNotFound},
           {"write('n/' + 'x'.repeat(300), '')", code::kFileError},
           {"write('x', 'x'.repeat(12))", code::kQuotaExceeded}})
    EXPECT_TRUE(Fails(Run("await files." + call), code)) << call;
}

TEST_F(Staged, APreviewShowsThemAsItsOneStep) {
  const Outcome planned =
      Run("await files.write('x', '1'); return files.read('x')", {.preview = true});
  EXPECT_TRUE(Completes(Approve(planned), R"("1")"));
  EXPECT_EQ(ReadFile(scratch / "in/x"), "1");
}

TEST_F(Staged, GitMakesTheSameOfTheDiff) {
  scratch.Write("in/old.bin", "\0\1"s);
  scratch.Write("in/empty", "");
  scratch.Write("in/crlf",
                "\xEF\xBB\xBF"
                "a\r\nb\r\n");
  fs::copy(scratch / "in", scratch / "copy", fs::copy_options::recursive);
  const Outcome paused = Run(R"(
    const noise = Uint8Array.from({ length: 999 }, () => Math.random() * 256);
    for (const name of ['a b.txt', 'é"\t\\.txt', 'line\n+++ b.txt']) await files.write(name, '--- a\n\\ x');
    await Promise.all([files.write('new.bin', noise), files.write('old.bin', 'text'), files.write('void', ''), files.remove('empty'),
                       files.write('crlf', 'a\r\nc\r\n'), files.write('sub/b.txt', 'B\n'), files.remove('a.txt')]);
    await files.write('a.txt/inner', 'x');)");
  const Exit git = GitApply(scratch / "copy", DiffOf(paused));
  EXPECT_EQ(git.status, 0) << git.err;
  EXPECT_TRUE(Completes(Approve(paused), R"({"$runsdk":"undefined"})"));
  EXPECT_EQ(FilesUnder(scratch / "copy"), FilesUnder(scratch / "in"));
}

TEST(Patches, TurnAnyTextIntoAnyOther) {
  const Scratch scratch;
  const auto text = rc::gen::map(
      rc::gen::container<std::vector<std::string>>(
          rc::gen::element("a\n"s, "b\n"s, "c\n"s, "\n"s, "d"s)),
      [](const auto& lines) { return std::accumulate(lines.begin(), lines.end(), ""s); });
  std::string patch;
  std::map<std::string, std::string> expected;
  CheckProperty(300, [&] {
    const std::string name = std::to_string(expected.size());
    const std::string before = *text;
    const std::string after = expected[name] =
        *rc::gen::oneOf(text, rc::gen::just(before.substr(0, before.size() / 2) + "x\n" + before));
    scratch.Write("in/" + name, before);
    patch += Patch(name, before, after);
  });
  EXPECT_EQ(GitApply(scratch / "in", patch).status, 0);
  EXPECT_EQ(FilesUnder(scratch / "in"), expected);
}

TEST_F(Cli, ShowsStagedChangesAndSavesThemAsAPatch) {
  const Value paused = Json(Runsdk({"run", "-", "--write", "work", "--stage", "--json"},
                                   "await files.write('in.txt', 'bye\\x1b[2J\\n'); return 1")
                                .out);
  EXPECT_TRUE(Contains(Runsdk({"pending"}).out, "| -hello\n"));
  EXPECT_FALSE(Contains(Runsdk({"pending"}).out, "\x1b"));
  scratch.Write("copy/in.txt", "hello");
  EXPECT_EQ(GitApply(scratch / "copy", Runsdk({"diff", Id(paused, 0)}).out).status, 0);
  EXPECT_EQ(Runsdk({"approve", Id(paused, 0)}).out, "1\n");
  EXPECT_EQ(ReadFile(scratch / "work/in.txt"), "bye\x1b[2J\n");
  EXPECT_EQ(ReadFile(scratch / "copy/in.txt"), "bye\x1b[2J\n");
  EXPECT_EQ(Runsdk({"diff", RunId(paused)}).status, 0);
  EXPECT_EQ(Runsdk({"diff", RunId(PauseWriter())}).status, 2);
}

}  // namespace
}  // namespace runsdk::test
