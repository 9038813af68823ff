#include "server/apps/inspector.h"

#include "server/assets.h"
#include "server/http.h"

namespace runsdk::server {

void Inspector::CheckCompiles(const AppFiles& files) {
  const std::string path = ServerPathOf(files);
  if (path.empty()) return;
  try {
    runtime_
        .Compile(BytesOf(files.at(path)), {}, {.context = std::make_shared<const AppFiles>(files)})
        .get();
  } catch (const CompileError& error) {
    const Failure& failure = error.failure();
    const std::string place =
        failure.line > 0 ? ":" + std::to_string(failure.line) + ":" + std::to_string(failure.column)
                         : "";
    throw ScriptError(failure.code, path + place + ": " + failure.message);
  }
}

std::optional<Time> Inspector::NextTime(const Schedule& schedule, Time after) {
  const Value input = Value::Array({schedule.cron, schedule.timeZone.value_or("UTC"), after});
  const Outcome outcome = runtime_.Run(std::string(Asset("cron.js")), {.input = input}).get();
  if (outcome.completed()) return outcome.value.As<std::optional<Time>>();
  throw ScriptError(kInvalidApp, "app.json: the schedule " + Quoted(schedule.cron) + ": " +
                                     outcome.error.message);
}

}  // namespace runsdk::server
