// Mistakes in the C++ types of a host function are reported before any script runs.

#include <map>
#include <sstream>

#include "support/harness.h"

namespace runsdk::test {
namespace fit {

enum class Color : uint8_t { kRed, kBlue };
RUNSDK_ENUM(Color, "red", "blue")

struct Line {
  std::string item;
  double price = 0;
};
RUNSDK_STRUCT(Line, item, price)

struct ItemOnly {
  std::string item;
};
RUNSDK_STRUCT(ItemOnly, item)

struct Tree {
  std::vector<Tree> children;
};
RUNSDK_STRUCT(Tree, children)

struct OnlyRead {};

}  // namespace fit
}  // namespace runsdk::test

template <>
struct runsdk::Converter<runsdk::test::fit::OnlyRead> {
  static test::fit::OnlyRead Read(const Value&) { return {}; }
};

namespace runsdk::test::fit {
namespace {

template <class OfFunction, class OfRule>
void AddWithRule() {
  FunctionSet().Add(
      "pay",
      {.approval = [](const CallInfo&, const OfRule&) { return true; }, .parameters = {"amount"}},
      [](Call&, const OfFunction&) {});
}

testing::AssertionResult IsRefused(const std::function<void()>& add, const std::string& part) {
  return Throws(add, code::kInvalidOption, part);
}

TEST(ParameterFit, AnApprovalThatCannotReadEveryCallIsRefused) {
  EXPECT_TRUE(IsRefused(AddWithRule<double, std::string>,
                        "the `approval` of pay does not fit the parameter amount: the function "
                        "takes number, but `approval` takes string"));
  EXPECT_TRUE(IsRefused(AddWithRule<double, int>, "takes number, but `approval` takes integer"));
  EXPECT_TRUE(IsRefused(AddWithRule<std::optional<int>, int>, "takes integer or null, but"));
  EXPECT_TRUE(IsRefused(AddWithRule<std::string, Color>, R"(takes "red" or "blue")"));
  EXPECT_TRUE(IsRefused(AddWithRule<Time, Bytes>, "takes Date, but"));
  EXPECT_TRUE(IsRefused(AddWithRule<std::vector<Line>, std::optional<std::vector<ItemOnly>>>,
                        "amount.price: the function has it, but `approval` does not"));
  EXPECT_TRUE(IsRefused(AddWithRule<ItemOnly, Line>, "amount.price: `approval` needs it"));
  EXPECT_TRUE(IsRefused(AddWithRule<Line, std::map<std::string, double>>, "amount.item: "));
}

TEST(ParameterFit, TheNumberOfParametersCountsAndSoDoesASimulator) {
  const auto add = [](const FunctionOptions& options) {
    return [options] { FunctionSet().Add("pay", options, [](const std::string&, double) {}); };
  };
  EXPECT_TRUE(IsRefused(add({.approval = [](const std::string&) { return true; }}),
                        "arg2: the function has it"));
  EXPECT_TRUE(IsRefused(add({.approval = [](const std::string&, double, int) { return true; }}),
                        "arg3: `approval` needs it"));
  EXPECT_TRUE(IsRefused(add({.simulate = [](double, double) { return 1; }}),
                        "the `simulate` of pay does not fit the parameter arg1"));
  EXPECT_NO_THROW(
      add({.approval = [](const std::string&, double, std::optional<int>) { return true; }})());
}

TEST(ParameterFit, AnApprovalMayTakeAWiderOrAnUnknownType) {
  for (void (*add)() :
       {AddWithRule<int, double>, AddWithRule<Color, std::string>, AddWithRule<Line, Value>,
        AddWithRule<Value, double>, AddWithRule<Line, Arguments>, AddWithRule<Arguments, Line>,
        AddWithRule<Line, std::optional<Line>>, AddWithRule<Tree, Tree>,
        AddWithRule<std::optional<Color>, std::optional<std::string>>,
        AddWithRule<Line, std::map<std::string, Value>>, AddWithRule<int, OnlyRead>}) {
    EXPECT_NO_THROW(add());
  }
}

// Each of the five types lacks its macro, and is used in another way. The last rule has the wrong
// kind of call.
constexpr char kMissingMacros[] = R"(
#include "runsdk/function.h"
struct Parameter {};
struct Returned {};
struct Field {};
struct Simulated {};
enum class Choice {};
struct Holder { std::map<std::string, Field> fields; };
RUNSDK_STRUCT(Holder, fields)
void AddAll(runsdk::FunctionSet& set) {
  set.Add("a", {.approval = [](std::vector<Parameter>) { return true; }}, [](Parameter) {});
  set.Add("b", [] { return std::optional<std::vector<Returned>>(); });
  set.Add("c", [](runsdk::Call&, const Holder&) {});
  set.Add("d", {.simulate = [] { return Simulated(); }}, [] {});
  set.Add("e", [](std::optional<Choice>) {});
  set.Add("f", {.approval = [](runsdk::Call&, int) { return true; }}, [](runsdk::Call&, int) {});
}
)";

TEST(MissingConverter, GivesOneCompileErrorThatNamesTheMacro) {
  const Scratch scratch;
  const std::string source = scratch.Write("missing.cc", kMissingMacros);
  const std::string include = "-I" RUNSDK_SOURCE_DIR "/include";
  for (const char* compiler : {RUNSDK_CXX, RUNSDK_CLANG}) {
    const Exit exit =
        Execute({.arguments = {compiler, "-std=c++20", "-fsyntax-only", include, source}});
    std::string errors;
    std::istringstream lines(exit.err);
    for (std::string line; std::getline(lines, line);) {
      if (!Contains(line, "error: ")) continue;
      errors += Contains(line, "CallInfo& instead") ? 'c'
                : Contains(line, "RUNSDK_STRUCT")   ? 's'
                : Contains(line, "RUNSDK_ENUM")     ? 'e'
                                                    : '?';
    }
    std::ranges::sort(errors);
    EXPECT_EQ(errors, "cessss") << exit.err;
  }
}

}  // namespace
}  // namespace runsdk::test::fit
