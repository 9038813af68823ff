#pragma once

// Helpers for code that walks the elements and members of a value.

#include <map>
#include <string>

#include "runsdk/value.h"

namespace runsdk::internal {

// Runs `work` on the part of a value at `step`, which is a key or an index. A ValueMismatch from
// `work` gets the step in front of its path.
template <class Step, class Work>
void AtStep(const Step& step, const Work& work) {
  try {
    work();
  } catch (const ValueMismatch& mismatch) {
    throw mismatch.At(step);
  }
}

// Returns the array of `change(index, element)` for each element.
template <class Change>
Value MapElements(const Value& list, const Change& change) {
  ValueWriter out;
  out.BeginArray();
  size_t index = 0;
  list.ForEachElement([&](const Value& element) { out.Append(change(index++, element)); });
  return out.EndArray().Finish();
}

// Returns an object with the same keys, and with `change(key, member)` for each member.
template <class Change>
Value MapMembers(const Value& object, const Change& change) {
  ValueWriter out;
  out.BeginObject();
  object.ForEachMember(
      [&](std::string_view key, const Value& member) { out.Key(key).Append(change(key, member)); });
  return out.EndObject().Finish();
}

// Returns no members if the value is not an object.
inline std::map<std::string, Value, std::less<>> MembersByKey(const Value& object) {
  std::map<std::string, Value, std::less<>> members;
  if (object.kind() != Value::Kind::kObject) return members;
  object.ForEachMember([&](std::string_view key, const Value& one) { members.emplace(key, one); });
  return members;
}

}  // namespace runsdk::internal
