#include <filesystem>

#include "support/harness.h"

namespace runsdk::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

class Mounts : public testing::Test {
 protected:
  Mounts() {
    for (const char* name :
         {"app/a.js", "app/src/b.ts", "app/src/deep/c.js", "app/.config/d.js", "docs/e.md"})
      scratch.Write(name, "12345");
    options = {.mounts = {{.name = "app", .path = scratch / "app", .writable = true},
                          {.name = "docs", .path = scratch / "docs"}},
               .approval = kNever};
  }

  Outcome Run(const std::string& source, const std::vector<std::string>& roles = {}) {
    return runtime.Run(source, {.principal = "user:4", .roles = roles, .functions = Files(options)})
        .get();
  }

  Scratch scratch;
  FilesOptions options;
  Runtime runtime;
};

TEST_F(Mounts, AFolderMayHaveTheNameThatTheKernelGivesARemovedOne) {
  scratch.Write("old (deleted)/a (deleted)", "kept");
  options.mounts = {{.name = "old", .path = scratch / "old (deleted)"}};
  EXPECT_TRUE(Completes(Run("return files.read('old/a (deleted)')"), R"("kept")"));
}

TEST_F(Mounts, AreTheFirstStepOfAPath) {
  EXPECT_TRUE(Completes(
      Run("await files.write('app/x', await files.read('app/../docs/e.md')); return files.list()"),
      R"(["app/","docs/"])"));
  EXPECT_EQ(ReadFile(scratch / "app/x"), "12345");
  EXPECT_TRUE(Fails(Run("await files.read('docs/none')"), code::kNotFound, "\"docs/none\""));
  EXPECT_TRUE(Fails(Run("await files.read('other/a')"), code::kNotFound));
  options.approval = kAlways;
  EXPECT_TRUE(Fails(Run("await files.write('docs/x', '')"), code::kPathDenied, "read-only"));
  EXPECT_TRUE(Fails(Run("await files.remove('app/../docs/e.md')"), code::kPathDenied, "read-only"));
}

TEST_F(Mounts, GoByRole) {
  options.mounts[0].write_roles = {"dev"};
  options.mounts[1].read_roles = {"staff", "dev"};
  EXPECT_TRUE(Completes(Run("return [await files.list(), await files.glob('**/*.md')]"),
                        R"([["app/"],[]])"));
  EXPECT_TRUE(Fails(Run("await files.stat('docs/e.md')"), code::kPathDenied, "role"));
  EXPECT_TRUE(Fails(Run("await files.write('app/x', '')", {"staff"}), code::kPathDenied));
  const std::string both = "await files.write('app/x', await files.read('docs/e.md'))";
  EXPECT_TRUE(Run(both, {"dev"}).completed());
  runtime.SetPolicy(Policy::FromData(Json(R"({"default":"allow","roles":{"dev":["user:4"]}})")));
  EXPECT_TRUE(Run(both).completed());
}

TEST_F(Mounts, OneInsideAnotherKeepsItsOwnRules) {
  options.mounts.push_back({.name = "inner", .path = scratch / "app/src", .read_roles = {"dev"}});
  fs::create_symlink("src/b.ts", scratch / "app/link");
  for (const char* call : {"read('app/src/b.ts')", "read('app/link')", "write('app/src/new', '')"})
    EXPECT_TRUE(Fails(Run("await files."s + call), code::kPathDenied)) << call;
}

TEST_F(Mounts, HideWhatTheirPatternsMatchByAnyName) {
  for (const char* name :
       {".env", "src/.env.local", ".env.example", ".git/config", "src/id.PEM", "keys/a"})
    scratch.Write("app/"s + name, "secret");
  fs::create_symlink(".env", scratch / "app/alias");
  fs::create_symlink(".git", scratch / "app/folder");
  options.hide = {"*.pem", "!.env.example"};
  options.mounts[0].hide = {"/keys/"};
  for (const char* path : {".env", "src/../.env", "src/.env.local", ".git/config", "src/id.PEM",
                           "keys/a", "alias", "folder/config", "folder/hooks/new", "new/.env"}) {
    for (const char* function : {"read", "stat"}) {
      EXPECT_TRUE(
          Fails(Run("await files."s + function + "('app/" + path + "')"), code::kPathDenied))
          << function << path;
    }
    EXPECT_TRUE(Fails(Run("await files.write('app/"s + path + "', '')"), code::kPathDenied))
        << path;
  }
  EXPECT_TRUE(Completes(Run("return [await files.glob('app/{.e*,.git/*,keys/*,folder/*}'), await "
                            "files.list('app/src')]"),
                        R"([["app/.env.example"],["b.ts","deep/"]])"));
  EXPECT_FALSE(fs::exists(scratch / "app/.git/hooks"));
}

TEST_F(Mounts, APatternCanShowAPartOfWhatIsInAFolder) {
  options.hide = {"src/**", "!src/b.ts"};
  EXPECT_TRUE(Completes(Run("return files.glob('app/src/**')"), R"(["app/src/b.ts"])"));
}

TEST_F(Mounts, NeverHaveTheStoreOrThePolicy) {
  Runtime own({.functions = Files({.write = scratch / "docs", .approval = kNever}),
               .store = scratch / "docs/runs.db",
               .policy = Policy::Load(scratch.Write("docs/policy.toml", "default = 'allow'"))});
  EXPECT_TRUE(Completes(own.Run("return files.list()").get(), R"(["e.md"])"));
  for (const char* call :
       {"readBytes('runs.db.key')", "write('policy.toml', '')", "write('runs.db-journal', '')"})
    EXPECT_TRUE(Fails(own.Run("await files."s + call).get(), code::kPathDenied)) << call;
}

TEST_F(Mounts, InAFileHaveVariablesReplacedAndMistakesPlaced) {
  const auto load = [&](const char* text) {
    return LoadConfig(scratch.Write("runsdk.toml", text));
  };
  options = load("[files]\nread = 'docs'\nhidden = '${workspaceFolder}/docs/e.md'").files.value();
  EXPECT_TRUE(Completes(Run("return files.list()"), "[]"));
  for (const char* text :
       {"\n[kv]\nmax_keys = 0", "\n[files.mounts.a]\npath = 'none'",
        "\n[files.mounts.a]\npath = '.'\nmax_files = 1",
        "\n[http]\ntimeout_ms = 0\nendpoints = [{ url = 'https://example.com' }]"})
    EXPECT_TRUE(Throws([&] { load(text); }, code::kInvalidConfig, "line 2")) << text;
}

TEST_F(Mounts, CanBeSearchedAndLookedAt) {
  fs::create_symlink(".", scratch / "app/loop");
  EXPECT_TRUE(Completes(
      Run("return Promise.all(['**/*.{js,md}', './app/*.js', 'app/src/**', '*/.config/?.js', "
          "'none/*'].map((p) => files.glob(p)))"),
      R"([["app/a.js","app/src/deep/c.js","docs/e.md"],["app/a.js"],["app/src/b.ts","app/src/deep/c.js"],["app/.config/d.js"],[]])"));
  EXPECT_TRUE(Fails(Run("await files.glob('../*')"), code::kPathDenied));
  EXPECT_TRUE(
      Fails(Run("await files.glob('{a,b}'.repeat(40))"), code::kInvalidArguments, "at most 64"));
  EXPECT_TRUE(Completes(Run("const [file, folder, none] = await Promise.all(['app/a.js', 'app', "
                            "'app/a.js/b'].map((p) => files.stat(p)));"
                            "return [file.type, file.size, Math.abs(Date.now() - file.modified) < "
                            "6e5, folder.type, none ?? null]"),
                        R"(["file",5,true,"folder",null])"));
}

TEST_F(Mounts, GiveRangesOfLargeFiles) {
  fs::resize_file(scratch.Write("docs/huge", "start"), size_t{1} << 34);
  EXPECT_TRUE(Completes(Run("return [await files.read('docs/huge', { offset: 1, length: 3 }),"
                            "(await files.readBytes('docs/huge', { offset: -7 })).length, await "
                            "files.read('docs/huge', { offset: 2 ** 40 })]"),
                        R"(["tar",7,""])"));
  scratch.Write("docs/text",
                "\xEF\xBB\xBF"
                "aé😀b€");
  EXPECT_TRUE(Completes(
      Run("const all = new Set(); for (let length = 1; length < 7; length++) { let text = '';"
          "for (let offset = 0; offset < 14; offset += length) text += await "
          "files.read('docs/text', { offset, length });"
          "all.add(text) } return [...all]"),
      R"(["aé😀b€"])"));
}

TEST_F(Mounts, KeepToTheirQuotas) {
  options.mounts[0].max_bytes = 30;
  options.mounts[0].max_files = 6;
  EXPECT_TRUE(
      Fails(Run("await files.write('app/x', 'x'.repeat(11))"), code::kQuotaExceeded, "30 bytes"));
  EXPECT_TRUE(
      Completes(Run("const all = await Promise.allSettled([1, 2, 3, 4].map((n) => "
                    "files.write('app/' + n, 'x')));"
                    "return all.filter((one) => one.reason?.code === 'QUOTA_EXCEEDED').length"),
                "2"));
  EXPECT_TRUE(
      Run("await files.remove('app/a.js'); await files.write('app/src/b.ts', 'x'.repeat(18))")
          .completed());
  EXPECT_TRUE(
      Fails(Run("await files.write('app/src/b.ts', 'x'.repeat(19))"), code::kQuotaExceeded));
}

TEST_F(Mounts, ThatMakeNoSenseAreRefused) {
  for (const auto& [mount, problem] : std::vector<std::pair<Mount, std::string>>{
           {{.name = "a/b", .path = scratch.path()}, "one step"},
           {{.name = "app", .path = scratch.path()}, "twice"},
           {{.name = "a"}, "a `path` or a `backend`"},
           {{.name = "a", .path = scratch.path(), .write_roles = {"dev"}}, "neither `writable`"},
           {{.name = "a", .path = scratch.path(), .hide = {"keys\\a"}}, "backslash"}}) {
    FilesOptions wrong = options;
    wrong.mounts.push_back(mount);
    EXPECT_TRUE(Throws([&] { Files(wrong); }, code::kInvalidOption, problem));
  }
}

}  // namespace
}  // namespace runsdk::test
