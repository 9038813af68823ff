#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <utility>

namespace runsdk::internal {

// A table whose rows are made when they are first used. A run pays only for the functions that it
// calls, however many it has. References to rows stay valid. It is not thread-safe.
template <class Row>
class LazyTable {
 public:
  LazyTable() = default;
  explicit LazyTable(std::function<Row(uint32_t)> make) : make_(std::move(make)) {}

  Row& operator[](uint32_t place) const {
    const auto found = rows_.find(place);
    return found != rows_.end() ? found->second : rows_.emplace(place, make_(place)).first->second;
  }

 private:
  std::function<Row(uint32_t)> make_ = [](uint32_t) { return Row(); };
  mutable std::map<uint32_t, Row> rows_;
};

}  // namespace runsdk::internal
