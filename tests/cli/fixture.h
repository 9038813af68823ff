#pragma once

#include "support/harness.h"

namespace runsdk::test {

inline constexpr char kWriter[] =
    "const text: string = await files.read('in.txt');\n"
    "return Promise.all(['a', 'b'].map((name) => files.write(name, text).then(() => name, (e) => "
    "e.message)));";

class Cli : public testing::Test {
 protected:
  Cli() { scratch.Write("work/in.txt", "hello"); }

  Command Line(std::vector<std::string> arguments, const std::string& input = "") const {
    arguments.insert(arguments.begin(), kCli);
    return {.arguments = arguments,
            .environment = {"XDG_STATE_HOME=" + scratch / "state"},
            .input = input,
            .directory = scratch.path()};
  }
  Exit Runsdk(const std::vector<std::string>& arguments, const std::string& input = "") const {
    return Execute(Line(arguments, input));
  }
  Value PauseWriter() const {
    const Exit paused = Runsdk({"run", "-", "--write", "work", "--json"}, kWriter);
    EXPECT_EQ(paused.status, 3);
    return Json(paused.out);
  }
  static std::string Id(const Value& outcome, size_t request) {
    return outcome["requests"][request]["id"].As<std::string>();
  }
  static std::string RunId(const Value& outcome) { return outcome["runId"].As<std::string>(); }

  Scratch scratch;
};

}  // namespace runsdk::test
