#include "runtime/check/answer.h"

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "base/text/utf8.h"

namespace runsdk::internal {
namespace {

// As in guest/libraries/check.ts.
constexpr size_t kMaxProblems = 20;
constexpr size_t kMaxProblemBytes = 1000;

// At least the number of lines. The byte E2 starts the line separators U+2028 and U+2029.
int64_t MostLinesOf(std::string_view source) {
  return 1 + std::ranges::count_if(source,
                                   [](char c) { return c == '\n' || c == '\r' || c == '\xE2'; });
}

}  // namespace

CheckResult UncheckedBecause(std::string reason) {
  return {.report = {.unchecked = std::move(reason)}};
}

CheckResult ReadCheckAnswer(const TurnReport& report, std::string_view source) try {
  CheckResult result;
  std::vector<Problem>& problems = result.report.problems;
  if (report.thrown) {
    const Failure& error = report.thrown->error;
    if (error.code != code::kSyntaxError)
      return UncheckedBecause("the checker failed: " + Excerpt(error.message, kMaxProblemBytes));
    result.is_syntax_error = true;
    problems = {{.line = std::max(error.line, 1),
                 .column = std::max(error.column, 1),
                 .message = error.message}};
  } else {
    problems = report.value.As<std::vector<Problem>>();
  }
  if (problems.size() > kMaxProblems) problems.resize(kMaxProblems);
  const int64_t lines = MostLinesOf(source);
  for (Problem& problem : problems) {
    if (problem.line < 1 || problem.line > lines || problem.column < 1 || problem.message.empty())
      throw ValueMismatch("a problem has no place or no message");
    problem.message = Excerpt(problem.message, kMaxProblemBytes);
  }
  std::ranges::stable_sort(problems, {},
                           [](const Problem& one) { return std::tuple(one.line, one.column); });
  return result;
} catch (const ValueMismatch&) {
  return UncheckedBecause("the checker gave a malformed answer");
}

}  // namespace runsdk::internal
