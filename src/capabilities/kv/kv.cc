#include "runsdk/kv.h"

#include <memory>
#include <optional>

#include "base/model/arguments.h"
#include "capabilities/kv/seen_keys.h"

namespace runsdk {
namespace {

struct KvKey {
  std::string text;
};

struct KvExpiry {
  std::optional<int64_t> ttlMs;  // NOLINT(readability-identifier-naming): as scripts spell it.
};
RUNSDK_STRUCT(KvExpiry, ttlMs)

struct KvPage {
  std::optional<std::string> after;
  std::optional<int64_t> limit;
};
RUNSDK_STRUCT(KvPage, after, limit)

}  // namespace

template <>
struct Converter<KvKey> {
  static KvKey Read(const Value& value) {
    auto text = value.As<std::string>();
    if (text.empty() || text.size() > kMaxItemKeyBytes || text.find('\0') != std::string::npos)
      throw ValueMismatch("expected 1 to 512 bytes, and no NUL");
    return {text};
  }
  static void Write(ValueWriter& out, const KvKey& key) { out.String(key.text); }
  static Value Schema() { return Converter<std::string>::Schema(); }
};

namespace {

class KvSpace {
 public:
  explicit KvSpace(KvOptions options)
      : options_(std::move(options)), name_(KvSpaceOf(options_.name)) {
    if (options_.detect_conflicts) seen_.emplace(name_);
  }

  Item Get(Call& call, const KvKey& key) const {
    if (seen_) return seen_->Read(call, key.text);
    std::vector<Item> items = call.Load({.space = name_, .key = key.text});
    return items.empty() ? Item() : std::move(items[0]);
  }

  std::vector<std::string> List(Call& call, const std::string& prefix, const KvPage& page) const {
    std::vector<std::string> keys;
    const ItemQuery query{.space = name_,
                          .prefix = prefix,
                          .after = page.after.value_or(""),
                          .limit = page.limit,
                          .keys_only = true};
    for (Item& item : call.Load(query)) keys.push_back(std::move(item.key));
    if (seen_) seen_->NoteList(call, query, keys);
    return keys;
  }

  void Set(Call& call, const KvKey& key, const Value& value, const std::optional<KvExpiry>& expiry,
           std::optional<std::string> if_version = std::nullopt) const {
    const std::optional<int64_t> ttl_ms = expiry ? expiry->ttlMs : std::nullopt;
    if (ttl_ms.value_or(1) < 1)
      throw ScriptError(code::kInvalidArguments, call.function() + ": ttlMs must be at least 1");
    if (seen_ && !if_version) if_version = seen_->VersionToReplace(call, key.text);
    if (seen_) seen_->NoteWrite(call, key.text, value, if_version.has_value());
    call.Commit({.space = name_,
                 .key = key.text,
                 .value = value,
                 .ttl_ms = ttl_ms,
                 .if_version = std::move(if_version),
                 .max_bytes = options_.max_bytes,
                 .max_items = options_.max_keys});
  }

 private:
  KvOptions options_;
  std::string name_;
  std::optional<internal::SeenKeys> seen_;
};

}  // namespace

FunctionSet Kv(const KvOptions& options) {
  if (options.max_keys < 1 || options.max_bytes < 1)
    throw Error(code::kInvalidOption, "kv needs a max_keys and a max_bytes of at least 1");
  const auto space = std::make_shared<const KvSpace>(options);
  const auto reading = [&](const char* description, std::vector<std::string> parameters) {
    return FunctionOptions{.description = description,
                           .effect = Effect::kRead,
                           .labels = options.labels,
                           .parameters = std::move(parameters),
                           .execution = Execution::kFiber};
  };
  const auto writing = [](const char* description, std::vector<std::string> parameters) {
    return FunctionOptions{.description = description,
                           .transactional = true,
                           .repeatable = true,
                           .parameters = std::move(parameters),
                           .execution = Execution::kFiber};
  };
  FunctionOptions comparing = writing(
      "Sets a key only if it still holds `expected`, and says whether it did. undefined stands for "
      "no value.",
      {"key", "expected", "value", "options"});
  comparing.labels = options.labels;
  // A script that counts with it would count twice.
  comparing.repeatable = false;
  comparing.simulate = [](const Arguments&) { return true; };
  return FunctionSet()
      .Add("kv.get",
           reading("What was stored under a key, by this script or an earlier one, or undefined.",
                   {"key"}),
           [space](Call& call, const KvKey& key) { return space->Get(call, key).value; })
      .Add("kv.list",
           reading("The stored keys that start with a prefix, sorted.", {"prefix", "options"}),
           [space](Call& call, const std::optional<std::string>& prefix,
                   const std::optional<KvPage>& page) {
             return space->List(call, prefix.value_or(""), page.value_or(KvPage()));
           })
      .Add("kv.set",
           writing("Stores a value for later scripts, for good or for ttlMs.",
                   {"key", "value", "options"}),
           [space](Call& call, const KvKey& key, const Value& value,
                   const std::optional<KvExpiry>& expiry) {
             if (value.is_undefined())
               throw ScriptError(code::kInvalidArguments,
                                 "kv.set: the value is undefined; to remove a key, use kv.delete");
             space->Set(call, key, value, expiry);
           })
      .Add("kv.delete", writing("Removes a stored key, if it is there.", {"key"}),
           [space](Call& call, const KvKey& key) { space->Set(call, key, {}, {}); })
      .Add("kv.compareAndSet", std::move(comparing),
           [space](Call& call, const KvKey& key, const Value& expected, const Value& value,
                   const std::optional<KvExpiry>& expiry) {
             const Item item = space->Get(call, key);
             if (item.value != expected &&
                 internal::DigestOf(item.value) != internal::DigestOf(expected))
               return false;
             space->Set(call, key, value, expiry, item.version);
             return true;
           });
}

}  // namespace runsdk
