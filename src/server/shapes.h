#pragma once

// What the API shows of a run. It is the shape that all languages share, less what is secret.

#include <vector>

#include "runsdk/runsdk.h"

namespace runsdk::server {

Value ShapeOf(Request request);
Value ShapeOf(Outcome outcome);
Value ShapeOf(RunInfo info);
Value ShapeOf(Event event);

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
