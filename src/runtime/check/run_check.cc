#include "runtime/check/run_check.h"

#include <utility>

namespace runsdk::internal {

CheckJob CheckJobOf(const Header& header, std::shared_ptr<const FunctionSet> functions,
                    const SessionState* session) {
  CheckJob job{.source = header.source,
               .scope = header.scope,
               .functions = std::move(functions),
               .in_session = header.session.has_value()};
  if (!header.globals.is_undefined()) {
    header.globals.ForEachMember(
        [&](std::string_view name, const Value&) { job.globals.emplace_back(name); });
  }
  // A run that was interrupted before its script started may follow an older state of its session.
  const std::string follows = header.session ? header.session->follows.run_id : "";
  if (!follows.empty() && (session == nullptr || session->chain.run_id != follows)) {
    job.has_unlisted_variables = true;
  } else if (session != nullptr) {
    job.variables = session->variables;
    job.has_unlisted_variables = session->has_unlisted_variables;
  }
  return job;
}

std::optional<Failure> FailureOfCheck(const CheckResult& result) {
  const std::vector<Problem>& problems = result.report.problems;
  if (problems.empty() || result.is_syntax_error) return std::nullopt;
  Failure failure{.code = code::kTypeError,
                  .message = problems[0].message,
                  .line = problems[0].line,
                  .column = problems[0].column};
  for (size_t i = 1; i < problems.size(); ++i)
    failure.message +=
        "\nAlso at line " + std::to_string(problems[i].line) + ": " + problems[i].message;
  return failure;
}

}  // namespace runsdk::internal
