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

// The owner of the server's own bookkeeping, which no erasure removes.
inline Owner Nobody() { return {}; }

// Records `query.owner` for the selected items that have no owner. The items are read in small
// pages, since each may be large.
inline void RecordOwnerOfItems(Runtime& runtime, const std::string& scope, ItemQuery query) {
  query.limit = 32;
  for (;;) {
    const std::vector<Item> page = runtime.LoadItems(scope, query).get();
    if (std::ssize(page) != query.limit) return;
    query.after = page.back().key;
  }
}

// Removes the selected items, in transactions that are short enough for other writes to go on.
inline void EraseItemsIn(Runtime& runtime, const std::string& scope, ItemQuery query) {
  query.limit = 256;
  query.keys_only = true;
  for (;;) {
    std::vector<ItemChange> changes;
    for (const Item& item : runtime.LoadItems(scope, query).get())
      changes.push_back({.space = query.space, .key = item.key});
    if (changes.empty()) return;
    query.after = changes.back().key;
    runtime.ChangeItems(scope, std::move(changes)).get();
  }
}

// The stored records of one kind. Methods that read or write the store block.
//
// All records are in the default scope, whoever they belong to. So each write names its owner, or
// else erasing the default scope would remove them all. The owner is Nobody unless OwnedBy gives
// one.
template <class T>
class Space {
 public:
  Space(Runtime& runtime, std::string name) : runtime_(&runtime), name_(std::move(name)) {}

  // Returns a view of the space whose writes belong to `owner`. The view's reads also record that
  // owner for the records that have none, so read only that owner's records through it.
  Space OwnedBy(Owner owner) const {
    Space view = *this;
    view.owner_ = std::move(owner);
    return view;
  }

  std::optional<Record<T>> Find(const std::string& key) const {
    std::vector<Record<T>> found = Load({.key = key});
    return found.empty() ? std::nullopt : std::optional(std::move(found[0]));
  }

  std::vector<Record<T>> Load(ItemQuery query = {}) const {
    query.space = name_;
    query.owner = owner_;
    std::vector<Record<T>> records;
    for (const Item& item : runtime_->LoadItems("", query).get())
      records.push_back({item.key, item.version, item.value.template As<T>()});
    return records;
  }

  // Records the owner for the selected records that have none, as those of store format 1 do.
  void RecordOwner(ItemQuery query = {}) const {
    query.space = name_;
    query.owner = owner_.value_or(Nobody());
    RecordOwnerOfItems(*runtime_, "", std::move(query));
  }

  void Erase(ItemQuery query) const {
    query.space = name_;
    EraseItemsIn(*runtime_, "", std::move(query));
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
    return {.space = name_,
            .key = key,
            .value = data,
            .if_version = if_version,
            .owner = owner_.value_or(Nobody())};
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
  std::optional<Owner> owner_;
};

}  // namespace runsdk::server
