#include <sys/stat.h>

#include <filesystem>
#include <thread>

#include "support/harness.h"

namespace runsdk::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

class FilesIn : public testing::Test {
 protected:
  FilesIn() {
    scratch.Write("secret.txt", "outside");
    scratch.Write("in/a.txt", "A");
    scratch.Write("in/sub/b.txt", "B");
    scratch.Write("in/key", "hidden");
    runtime.Add(Files({.write = scratch / "in",
                       .approval = kNever,
                       .hidden = {scratch / "in/key", scratch / "in/later"}}));
  }

  Outcome Run(const std::string& source, const Value& input = {}) {
    return runtime.Run(source, {.input = input}).get();
  }

  Scratch scratch;
  Runtime runtime;
};

TEST_F(FilesIn, CanBeListedAndRead) {
  fs::create_symlink("sub", scratch / "in/link");
  EXPECT_TRUE(Completes(Run("return [await files.list(), await files.list('sub/'), await "
                            "files.read('./sub/../a.txt'),"
                            "await files.read('link/b.txt'), [...await files.readBytes('a.txt')]]"),
                        R"([["a.txt","link/","sub/"],["b.txt"],"A","B",[65]])"));
  EXPECT_TRUE(Fails(Run("await files.read('none.txt')"), "NOT_FOUND", "files.list"));
  EXPECT_TRUE(Fails(Run("await files.read('sub')"), "FILE_ERROR", "is a folder"));
}

TEST_F(FilesIn, ReadAsTheirTextHoweverTheyWereSaved) {
  for (const std::string& bytes :
       {"né"s, "\xEF\xBB\xBFné"s, "\xFF\xFEn\0\xE9\0"s, "\xFE\xFF\0n\0\xE9"s}) {
    scratch.Write("in/text", bytes);
    EXPECT_TRUE(Completes(Run("return files.read('text')"), R"("né")"));
  }
  for (const std::string& bytes : {"n\xE9"s, "PK\3\4\0\0"s}) {
    scratch.Write("in/text", bytes);
    EXPECT_TRUE(Fails(Run("return files.read('text')"), "NOT_TEXT", "files.readBytes"));
  }
}

TEST_F(FilesIn, NoPathLeavesTheFolder) {
  fs::create_symlink("../secret.txt", scratch / "in/relative");
  fs::create_symlink(scratch / "secret.txt", scratch / "in/absolute");
  fs::create_symlink("..", scratch / "in/up");
  for (const std::string& path :
       {"../secret.txt"s, "sub/../../secret.txt"s, scratch / "secret.txt", "up/secret.txt"s,
        "../in/a.txt"s, "a.txt\0/../../secret.txt"s, "relative"s, "absolute"s}) {
    for (const char* call :
         {"read(input)", "readBytes(input)", "write(input, 'x')", "list(input)"}) {
      EXPECT_TRUE(Fails(Run("await files."s + call, path), "PATH_DENIED")) << call << path;
    }
  }
  for (const char* call : {"remove('../secret.txt')", "remove('up/secret.txt')",
                           "write('up/new/x', '')", "write('new/../../x', '')"}) {
    EXPECT_TRUE(Fails(Run("await files."s + call), "PATH_DENIED")) << call;
  }
  EXPECT_TRUE(Run("await files.remove('relative')").completed());
  EXPECT_EQ(ReadFile(scratch / "secret.txt"), "outside");
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch.path()), {}), 2);
}

TEST_F(FilesIn, ALinkSwappedInMeanwhileLeadsNowhere) {
  scratch.Write("in/real/secret.txt", "inside");
  fs::create_symlink("..", scratch / "in/fake");
  const std::jthread swapper([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      for (const char* name : {"in/real", "in/fake"}) {
        fs::rename(scratch / name, scratch / "in/now");
        fs::rename(scratch / "in/now", scratch / name);
      }
    }
  });
  EXPECT_TRUE(Completes(Run("const all = await Promise.allSettled(Array.from({ length: 2000 }, () "
                            "=> files.read('now/secret.txt')));"
                            "return all.some((r) => r.value === 'outside')"),
                        "false"));
}

TEST_F(FilesIn, HiddenOnesCannotBeTouched) {
  fs::create_symlink("key", scratch / "in/alias");
  fs::create_hard_link(scratch / "in/key", scratch / "in/twin");
  for (const char* call : {"read('key')", "read('alias')", "read('twin')",
                           "write('sub/../key', '')", "remove('key')", "write('later', '')"}) {
    EXPECT_TRUE(Fails(Run("await files."s + call), "PATH_DENIED", "private")) << call;
  }
}

TEST_F(FilesIn, SpecialAndOversizedOnesAreRefusedAtOnce) {
  mkfifo((scratch / "in/pipe").c_str(), 0600);
  fs::resize_file(scratch.Write("in/huge", ""), size_t{1} << 34);
  EXPECT_TRUE(Fails(Run("await files.read('pipe')"), "FILE_ERROR", "not a regular file"));
  EXPECT_TRUE(Fails(Run("await files.list('pipe')"), "FILE_ERROR"));
  EXPECT_TRUE(Fails(Run("await files.readBytes('huge')"), code::kSizeLimit, "value_bytes"));
}

TEST_F(FilesIn, CanBeWrittenAndRemoved) {
  fs::permissions(scratch / "in/a.txt", fs::perms(0750));
  EXPECT_TRUE(Completes(
      Run("await files.write('a.txt', 'né'); await files.write('x/y/z.bin', new Uint8Array([0, "
          "255]));"
          "await files.remove('sub/b.txt'); await files.remove('sub/'); return files.list()"),
      R"(["a.txt","x/"])"));
  EXPECT_EQ(ReadFile(scratch / "in/a.txt"), "né");
  EXPECT_EQ(fs::status(scratch / "in/a.txt").permissions(), fs::perms(0750));
  EXPECT_EQ(ReadFile(scratch / "in/x/y/z.bin"), "\0\xFF"s);
  EXPECT_TRUE(Fails(Run("await files.write('a.txt', { a: 1 })"), code::kInvalidArguments,
                    "data: expected a string, a Uint8Array or a Blob"));
  for (const char* call :
       {"remove('x')", "remove('')", "remove('.')", "write('x', '')", "write('a.txt/b', '')"}) {
    EXPECT_TRUE(Fails(Run("await files."s + call), "FILE_ERROR")) << call;
  }
}

TEST_F(FilesIn, AReaderNeverSeesHalfAWrite) {
  EXPECT_TRUE(Completes(Run(R"(
    const whole = ['a', 'b'].map((c) => c.repeat(3e5));
    await files.write('big', whole[0]);
    const work = Array.from({ length: 60 }, (_, i) => (i % 3 ? files.read('big') : files.write('big', whole[i % 2])));
    return (await Promise.all(work)).every((text) => text === undefined || whole.includes(text));)"),
                        "true"));
}

TEST(Files, WritingAsksAndReadingAloneOffersNoWriting) {
  const Scratch scratch;
  Runtime runtime({.keys = {TestKey()}});
  EXPECT_TRUE(Completes(
      runtime.Run("return Object.keys(files)", {.functions = Files({.read = scratch.path()})})
          .get(),
      R"(["glob","list","read","readBytes","stat"])"));
  const Outcome paused = runtime
                             .Run("await Promise.all([files.write('a', ''), files.remove('b')])",
                                  {.functions = Files({.write = scratch.path()})})
                             .get();
  EXPECT_EQ(Statuses(paused), "waiting waiting");
  EXPECT_TRUE(fs::is_empty(scratch.path()));
  EXPECT_TRUE(
      Throws([&] { Files({.read = scratch / "none"}); }, code::kInvalidOption, "No such file"));
}

}  // namespace
}  // namespace runsdk::test
