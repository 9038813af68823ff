#pragma once

// Host functions that give their items one by one, for a script to read with `for await`. See
// docs/iterators.md.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <ranges>
#include <type_traits>
#include <utility>
#include <vector>

#include "runsdk/call.h"
#include "runsdk/convert.h"
#include "runsdk/errors.h"
#include "runsdk/export.h"
#include "runsdk/value.h"

namespace runsdk {

// The items of one call, without C++ types. A HostFunction passes a source to Call::Iterate. A
// typed function returns an Iterator instead.
//
// The methods run where the function does (see Execution), one at a time, and may call their
// callback later. They may run in later attempts than the one that made the source.
class RUNSDK_EXPORT ItemSource {
 public:
  // A batch is full when it has reached any of the first three amounts, and has at least one item.
  struct Wanted {
    int64_t items = 1;
    int64_t bytes = 0;
    int64_t ms = 0;
    // Whether the source may still be waiting for its next item after it has answered.
    bool may_work_ahead = false;
  };
  struct Batch {
    std::vector<Value> items{};
    bool done = false;
  };

  virtual ~ItemSource() = default;

  // Gives the next items. Only the last batch may be empty. An error ends the iteration. With the
  // code ITERATOR_LOST, it says that the source can go no further, and a read is started again.
  virtual void Pull(Call& call, const Wanted& wanted, Callback<Batch> done) = 0;
  // Frees what the source holds. It is called once, unless a batch was `done`.
  virtual void Close(Callback<Value> done) = 0;
};

namespace detail {

// `next` gives nothing at the end. It is destroyed when the source ends or is closed.
RUNSDK_EXPORT std::shared_ptr<ItemSource> MakeItemSource(
    std::function<std::optional<Value>(Call&)> next);

template <class Returned>
Value DeliverableValue(const Returned& returned) {
  try {
    return Value(returned);
  } catch (const ValueMismatch& mismatch) {
    throw UndeliverableResult(code::kNotSerializable, mismatch.At("result").what());
  } catch (const std::exception&) {
    throw UndeliverableResult(code::kNotSerializable, "result: its converter threw");
  }
}

}  // namespace detail

// The result of a host function that a script reads with `for await`. It is declared as
// AsyncIterable<T>.
//
//   functions.Add("orders.all", {.effect = Effect::kRead}, [&] {
//     return Iterator<Order>([cursor = db.Query("...")]() mutable { return cursor.Next(); });
//   });
//
// Whatever the iterator holds is destroyed when its items end or the script leaves its loop.
template <class T>
class Iterator {
 public:
  // `next` returns std::optional<T>, which is empty at the end. It may take the `Call&` that wants
  // the item. It must not keep an earlier `Call&`, which ends with its batch.
  template <class Next>
    requires std::is_invocable_v<Next&, Call&> || std::is_invocable_v<Next&>
  explicit Iterator(Next next)
      : source_(detail::MakeItemSource(
            [held = std::make_shared<Next>(std::move(next))](Call& call) -> std::optional<Value> {
              const std::optional<T> item = Invoke(*held, call);
              if (!item) return std::nullopt;
              return detail::DeliverableValue(*item);
            })) {}

  // Gives the elements of a container, a view or a generator, which the iterator then owns.
  template <std::ranges::input_range Range>
  explicit Iterator(Range range)
      : Iterator([held = std::make_unique<Range>(std::move(range)),
                  at = std::optional<std::ranges::iterator_t<Range>>()]() mutable {
          // Advancing may do the work of the next item, so it waits until that item is wanted.
          if (at) {
            ++*at;
          } else {
            at.emplace(std::ranges::begin(*held));
          }
          return *at == std::ranges::end(*held) ? std::optional<T>() : std::optional<T>(**at);
        }) {}

  const std::shared_ptr<ItemSource>& source() const { return source_; }

 private:
  template <class Next>
  static std::optional<T> Invoke(Next& next, [[maybe_unused]] Call& call) {
    if constexpr (std::is_invocable_v<Next&, Call&>) {
      return next(call);
    } else {
      return next();
    }
  }

  std::shared_ptr<ItemSource> source_;
};

// An Iterator can only be the whole result of a host function, so it has no Read or Write.
template <class T>
struct Converter<Iterator<T>> {
  using NestedTypes = detail::TypeList<T>;

  static Value Schema() {
    return Value::Object({{"x-runsdk", "AsyncIterable"}, {"items", Converter<T>::Schema()}});
  }
};

namespace detail {

template <class T>
inline constexpr bool kIsIterator = false;
template <class T>
inline constexpr bool kIsIterator<Iterator<T>> = true;

}  // namespace detail
}  // namespace runsdk
