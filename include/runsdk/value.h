#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "runsdk/errors.h"
#include "runsdk/export.h"

namespace runsdk {

// A Uint8Array in a script.
using Bytes = std::vector<std::byte>;

// A Date in a script.
using Time = std::chrono::sys_time<std::chrono::milliseconds>;

// Converts between T and Value. convert.h has the standard types and says how to add one.
template <class T>
struct Converter;

class ValueWriter;

namespace internal {
class ValueText;
}

template <class T>
concept Writable = requires(ValueWriter& out, const T& value) { Converter<T>::Write(out, value); };

// A value that can cross between a script and its host, held as the JSON text of docs/formats.md.
// Immutable, cheap to copy and safe to share between threads. A part shares the text of its whole.
class RUNSDK_EXPORT Value {
 public:
  enum class Kind : uint8_t {
    kUndefined,
    kNull,
    kBoolean,
    kNumber,
    kBigInt,
    kString,
    kArray,
    kObject,
    kDate,
    kRegExp,
    kMap,
    kSet,
    kBytes,
    kError,
  };

  // No limit lets a value nest deeper, so code may recurse over one.
  static constexpr int64_t kMaxDepth = 1024;

  // `undefined`.
  Value();

  template <class T>
    requires(!std::same_as<T, Value> && Writable<std::decay_t<const T>>)
  Value(const T& value);

  // Reads JSON text, tagged or plain. Throws INVALID_VALUE if it is malformed, and SIZE_LIMIT if it
  // is deeper than `max_depth` or larger than `max_bytes`, a shared part counting at each use.
  static Value Parse(std::string text, int64_t max_depth = kMaxDepth,
                     int64_t max_bytes = int64_t{1} << 30);

  static Value Array(std::initializer_list<Value> elements = {});
  static Value Object(std::initializer_list<std::pair<std::string_view, Value>> members = {});

  // For plain data this is plain JSON.
  std::string_view text() const noexcept { return text_; }

  Kind kind() const;
  bool is_undefined() const { return kind() == Kind::kUndefined; }

  // Throws ValueMismatch if the value does not fit T.
  template <class T>
  T As() const {
    return Converter<T>::Read(*this);
  }

  // The four below look inside a value: shared parts appear as copies, and a cycle or the wrong
  // kind throws ValueMismatch. Each reads the text from its start, so visit rather than index.

  // An array or a set. A map gives [key, value] pairs.
  void ForEachElement(const std::function<void(const Value&)>& visit) const;
  // An object, or the fields of an error.
  void ForEachMember(const std::function<void(std::string_view, const Value&)>& visit) const;
  // `undefined` if there is none.
  Value operator[](size_t index) const;
  Value operator[](std::string_view key) const;

  // Compares the text, so the order of keys counts.
  friend bool operator==(const Value& a, const Value& b) noexcept { return a.text_ == b.text_; }

 private:
  friend class ValueWriter;
  friend struct ValueAccess;

  Value(std::shared_ptr<const internal::ValueText> owner, std::string_view text)
      : owner_(std::move(owner)), text_(text) {}

  std::shared_ptr<const internal::ValueText> owner_;
  std::string_view text_;
};

RUNSDK_EXPORT std::ostream& operator<<(std::ostream& out, const Value& value);

// A value is not what was asked for. Reads "orders[3].amount: expected a number, got a string".
class RUNSDK_EXPORT ValueMismatch : public Error {
 public:
  explicit ValueMismatch(std::string problem, std::string path = "");
  static ValueMismatch Expected(std::string_view what, const Value& got);

  // The same mismatch, as seen from the value that holds this one.
  ValueMismatch At(std::string_view key) const;
  ValueMismatch At(size_t index) const;

 private:
  ValueMismatch Under(std::string step) const;

  std::string problem_;
  std::string path_;
};

// Builds one Value, in the order of its text. Calls must nest as the value does, and the keys of an
// object must differ. Text that is not UTF-8 throws ValueMismatch.
class RUNSDK_EXPORT ValueWriter {
 public:
  ValueWriter& Null();
  ValueWriter& Boolean(bool value);
  ValueWriter& Number(double value);
  // Past 2^53, where a number would lose digits, these give a BigInt.
  ValueWriter& Integer(int64_t value);
  ValueWriter& Unsigned(uint64_t value);
  ValueWriter& String(std::string_view utf8);
  ValueWriter& Date(Time time);
  ValueWriter& Binary(std::span<const std::byte> bytes);
  ValueWriter& Append(const Value& value);

  ValueWriter& BeginArray();
  ValueWriter& EndArray();
  ValueWriter& BeginObject();
  ValueWriter& Key(std::string_view key);
  ValueWriter& EndObject();

  template <class T>
  ValueWriter& Write(const T& value) {
    Converter<std::decay_t<const T>>::Write(*this, value);
    return *this;
  }

  template <class T>
  ValueWriter& Member(std::string_view key, const T& value) {
    try {
      return Key(key).Write(value);
    } catch (const ValueMismatch& mismatch) {
      throw mismatch.At(key);
    }
  }

  Value Finish();

 private:
  struct OpenObject {
    size_t start;
    bool has_reserved_key;
  };

  ValueWriter& Token(std::string_view text);
  ValueWriter& Tagged(std::string_view tag, std::string_view text);
  void Separate();

  std::string text_;
  std::vector<OpenObject> objects_;
};

template <class T>
  requires(!std::same_as<T, Value> && Writable<std::decay_t<const T>>)
Value::Value(const T& value) : Value(ValueWriter().Write(value).Finish()) {}

}  // namespace runsdk
