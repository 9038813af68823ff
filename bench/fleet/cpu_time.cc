#include "fleet/cpu_time.h"

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <ctime>
#include <filesystem>
#include <iterator>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "support/scratch.h"

namespace runsdk::bench {
namespace {

struct ProcessTicks {
  pid_t parent = 0;
  int64_t own = 0;
  // The time of the descendants that have ended and been waited for.
  int64_t reaped = 0;
};

std::map<pid_t, ProcessTicks> TicksOfAllProcesses() {
  std::map<pid_t, ProcessTicks> all;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const std::string name = entry.path().filename();
    if (name[0] < '1' || name[0] > '9') continue;
    const std::string stat = test::ReadFile(entry.path() / "stat");
    if (stat.empty()) continue;
    // proc_pid_stat(5) numbers the fields from 1. The second is the name, in parentheses.
    std::istringstream after_name(stat.substr(stat.rfind(')') + 1));
    const std::vector<std::string> fields(std::istream_iterator<std::string>(after_name), {});
    const auto field = [&](size_t number) { return std::stoll(fields.at(number - 3)); };
    all[std::stoi(name)] = {.parent = static_cast<pid_t>(field(4)),
                            .own = field(14) + field(15),
                            .reaped = field(16) + field(17)};
  }
  return all;
}

int64_t TicksBelow(pid_t ancestor, const std::map<pid_t, ProcessTicks>& all) {
  int64_t ticks = all.at(ancestor).reaped;
  for (const auto& [pid, process] : all) {
    if (process.parent == ancestor) ticks += process.own + TicksBelow(pid, all);
  }
  return ticks;
}

}  // namespace

double OwnCpuSeconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

double CpuSecondsBelow(pid_t ancestor) {
  // A process that is reaped during a scan can be missed, so the larger of two scans is taken.
  const int64_t first = TicksBelow(ancestor, TicksOfAllProcesses());
  const int64_t second = TicksBelow(ancestor, TicksOfAllProcesses());
  return static_cast<double>(std::max(first, second)) / static_cast<double>(sysconf(_SC_CLK_TCK));
}

}  // namespace runsdk::bench
