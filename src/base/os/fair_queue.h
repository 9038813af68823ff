#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>

namespace runsdk::internal {

// Says whose turn it is for a task: that of the scope which has the fewest, and among equals, of
// the one that has waited longest. Within a scope, the first to come is served first.
class FairQueue {
 public:
  using Ticket = uint64_t;
  struct Next {
    Ticket ticket;
    // How many tasks its scope has.
    int running;
  };

  void Add(const std::string& scope, Ticket ticket) {
    Change(scope, [&](Line& line) { line.tickets.insert(ticket); });
  }
  void Remove(const std::string& scope, Ticket ticket) {
    Change(scope, [&](Line& line) { line.tickets.erase(ticket); });
  }
  void Start(const std::string& scope) {
    Change(scope, [&](Line& line) {
      ++line.running;
      line.turn = ++turns_;
    });
  }
  void End(const std::string& scope) {
    Change(scope, [](Line& line) { --line.running; });
  }

  int64_t scopes_running() const { return scopes_running_; }
  std::optional<Next> next() const {
    if (order_.empty()) return std::nullopt;
    const Line& line = *std::get<const Line*>(*order_.begin());
    return Next{.ticket = *line.tickets.begin(), .running = line.running};
  }

 private:
  struct Line {
    std::set<Ticket> tickets{};
    int running = 0;
    uint64_t turn = 0;
  };

  template <class Edit>
  void Change(const std::string& scope, const Edit& edit) {
    const auto place = lines_.try_emplace(scope, Line{.turn = ++turns_}).first;
    Line& line = place->second;
    order_.erase({line.running, line.turn, &line});
    scopes_running_ -= line.running > 0 ? 1 : 0;
    edit(line);
    scopes_running_ += line.running > 0 ? 1 : 0;
    if (!line.tickets.empty()) order_.emplace(line.running, line.turn, &line);
    if (line.tickets.empty() && line.running == 0) lines_.erase(place);
  }

  std::map<std::string, Line> lines_;
  // Those that wait.
  std::set<std::tuple<int, uint64_t, const Line*>> order_;
  uint64_t turns_ = 0;
  int64_t scopes_running_ = 0;
};

}  // namespace runsdk::internal
