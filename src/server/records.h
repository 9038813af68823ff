#pragma once

// What the server keeps is items of the default scope. docs/formats.md lists their spaces.

#include <optional>
#include <string>
#include <vector>

#include "base/os/wall_time.h"
#include "runsdk/runsdk.h"

namespace runsdk::server {

using internal::WallTime;

// So that keys which start with it are in its order.
inline std::string Padded(int64_t number) {
  const std::string digits = std::to_string(number);
  return std::string(19 - digits.size(), '0') + digits;
}
inline std::string Padded(Time time) { return Padded(time.time_since_epoch().count()); }

template <class T>
struct Record {
  std::string key;
  std::string version;
  T data;
};

// The records of one kind. Reading blocks.
template <class T>
class Space {
 public:
  Space(Runtime& runtime, std::string name) : runtime_(&runtime), name_(std::move(name)) {}

  std::optional<Record<T>> Find(const std::string& key) const {
    std::vector<Record<T>> found = Load({.key = key});
    return found.empty() ? std::nullopt : std::optional(std::move(found[0]));
  }

  std::vector<Record<T>> Load(ItemQuery query = {}) const {
    query.space = name_;
    std::vector<Record<T>> records;
    for (const Item& item : runtime_->LoadItems("", query).get())
      records.push_back({item.key, item.version, item.value.template As<T>()});
    return records;
  }

  // Of those whose keys start with a padded time.
  std::vector<Record<T>> Due(int64_t limit) const {
    std::vector<Record<T>> records = Load({.limit = limit});
    std::erase_if(records, [later = Padded(WallTime()) + "~"](const Record<T>& one) {
      return one.key > later;
    });
    return records;
  }

  // These are for Apply.
  ItemChange Put(const std::string& key, const T& data,
                 const std::optional<std::string>& if_version = {}) const {
    return {.space = name_, .key = key, .value = data, .if_version = if_version};
  }
  ItemChange Remove(const std::string& key,
                    const std::optional<std::string>& if_version = {}) const {
    return {.space = name_, .key = key, .if_version = if_version};
  }

  // The changes may be of any spaces. Gives false if one of their records has changed meanwhile.
  bool Apply(std::vector<ItemChange> changes) const {
    return runtime_->ChangeItems("", std::move(changes)).get();
  }

 private:
  Runtime* runtime_;
  std::string name_;
};

}  // namespace runsdk::server
