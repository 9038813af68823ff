#pragma once

// The server stores its records as items of the default scope. docs/formats.md lists their spaces.

#include <optional>
#include <string>
#include <vector>

#include "base/os/wall_time.h"
#include "runsdk/runsdk.h"

namespace runsdk::server {

using internal::WallTime;

// Pads a number with zeros, so that keys which start with it sort in numeric order.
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

// The stored records of one kind. Methods that read or write the store block.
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

  // For a space whose keys start with a padded time: returns the records whose time has come.
  std::vector<Record<T>> Due(int64_t limit) const {
    std::vector<Record<T>> records = Load({.limit = limit});
    std::erase_if(records, [later = Padded(WallTime()) + "~"](const Record<T>& one) {
      return one.key > later;
    });
    return records;
  }

  // Put and Remove only describe a change. Pass their results to Apply.
  ItemChange Put(const std::string& key, const T& data,
                 const std::optional<std::string>& if_version = {}) const {
    return {.space = name_, .key = key, .value = data, .if_version = if_version};
  }
  ItemChange Remove(const std::string& key,
                    const std::optional<std::string>& if_version = {}) const {
    return {.space = name_, .key = key, .if_version = if_version};
  }

  // Makes all of the changes or none. They may belong to any spaces. Returns false if a record no
  // longer has the version that its change expects.
  bool Apply(std::vector<ItemChange> changes) const {
    return runtime_->ChangeItems("", std::move(changes)).get();
  }

 private:
  Runtime* runtime_;
  std::string name_;
};

}  // namespace runsdk::server
