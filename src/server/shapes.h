#pragma once

// Converts a record, or a list of records, to the shape that the API shares with all bindings.

#include <vector>

#include "runsdk/runsdk.h"

namespace runsdk::server {

template <class T>
Value ShapeOf(const T& record) {
  return record.ToValue();
}

template <class T>
Value ShapeOf(const std::vector<T>& records) {
  ValueWriter out;
  out.BeginArray();
  for (const T& record : records) out.Append(ShapeOf(record));
  return out.EndArray().Finish();
}

}  // namespace runsdk::server
