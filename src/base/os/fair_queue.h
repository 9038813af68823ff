#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>

namespace runsdk::internal {

// Shares a limited number of slots, such as tasks or threads, between scopes. A free slot goes to
// the waiting scope that holds the fewest, and among equals to the scope that has waited longest.
// Within a scope, the lowest ticket is served first.
class FairQueue {
 public:
  using Ticket = uint64_t;

  void Add(const std::string& scope, Ticket ticket) {
    Change(scope, [&](Line& line) { line.tickets.insert(ticket); });
  }
  void Remove(const std::string& scope, Ticket ticket) {
    Change(scope, [&](Line& line) { line.tickets.erase(ticket); });
  }
  void Start(const std::string& scope) {
    ++running_;
    Change(scope, [&](Line& line) {
      ++line.running;
      line.turn = ++turns_;
    });
  }
  void End(const std::string& scope) {
    --running_;
    Change(scope, [](Line& line) { --line.running; });
  }

  // The ticket that is served next, however many slots are taken.
  std::optional<Ticket> First() const {
    if (order_.empty()) return std::nullopt;
    return *std::get<const Line*>(*order_.begin())->tickets.begin();
  }

  // The ticket that may start now, if any.
  //
  // A slot can be held for minutes, so taking turns is not enough. A scope that holds no slot gets
  // one beyond `limit`, if the scopes that hold slots have two or more each on average. The total
  // never exceeds twice `limit`. A single scope never exceeds `limit`, and a limit of 1 is strict.
  std::optional<Ticket> Next(int64_t limit) const {
    if (order_.empty()) return std::nullopt;
    const Line& line = *std::get<const Line*>(*order_.begin());
    const bool is_crowded_out = line.running == 0 && running_ >= 2 * scopes_running_;
    if (running_ >= (is_crowded_out ? 2 * limit : limit)) return std::nullopt;
    return First();
  }

  int64_t running() const { return running_; }
  bool is_running(const std::string& scope) const {
    const auto line = lines_.find(scope);
    return line != lines_.end() && line->second.running > 0;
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
  // The lines that have tickets, in the order in which they are served.
  std::set<std::tuple<int, uint64_t, const Line*>> order_;
  uint64_t turns_ = 0;
  int64_t running_ = 0;
  int64_t scopes_running_ = 0;
};

}  // namespace runsdk::internal
