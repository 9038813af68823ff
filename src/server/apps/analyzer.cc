#include "server/apps/analyzer.h"

#include "server/http.h"
#include "server/web/assets.h"

namespace runsdk::server {

void AppAnalyzer::CheckCompiles(const AppFiles& files) {
  const std::string path = ServerPathOf(files);
  if (path.empty()) return;
  const std::string source = BytesOf(files.at(path));
  if (source.find("default") == std::string::npos &&
      source.find("module.exports") == std::string::npos)
    throw ScriptError(kInvalidApp, path + " must have `export default { fetch(request) }`");
  try {
    runtime_.Compile(source, {}, {.context = std::make_shared<const AppFiles>(files)}).get();
  } catch (const CompileError& error) {
    const Failure& failure = error.failure();
    const std::string place =
        failure.line > 0 ? ":" + std::to_string(failure.line) + ":" + std::to_string(failure.column)
                         : "";
    // Its hint is about this runtime, which has no functions.
    const std::string message =
        failure.message.substr(0, failure.message.find(" There are no host functions"));
    throw ScriptError(failure.code, path + place + ": " + message);
  }
}

std::map<std::string, Time> AppAnalyzer::NextTimes(const std::map<std::string, Schedule>& schedules,
                                                   Time after) {
  const Outcome outcome =
      runtime_.Run(std::string(Asset("cron.js")), {.input = Value::Array({schedules, after})})
          .get();
  if (outcome.completed()) return outcome.value.As<std::map<std::string, Time>>();
  throw ScriptError(kInvalidApp, "app.json: " + outcome.error.message);
}

}  // namespace runsdk::server
