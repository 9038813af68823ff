#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "runsdk/errors.h"
#include "runsdk/export.h"

namespace runsdk {

// Appears in a script as a Uint8Array.
using Bytes = std::vector<std::byte>;

// Bytes with a media type. Appears in a script as a Blob, or as a File if it has a name.
struct Blob {
  Bytes bytes{};
  // A media type such as "image/png", or empty if it is unknown.
  std::string type{};
  std::optional<std::string> name{};
};

// Appears in a script as a Date.
using Time = std::chrono::sys_time<std::chrono::milliseconds>;

// Converts between T and Value. convert.h covers the standard types, and says how to add your own.
template <class T>
struct Converter;

class ValueWriter;

namespace internal {
class ValueText;
}

template <class T>
concept Writable = requires(ValueWriter& out, const T& value) { Converter<T>::Write(out, value); };

// A JavaScript value that can pass between a script and its host. It is stored as JSON text, with
// tags for the kinds that JSON lacks (see docs/formats.md). Immutable, cheap to copy and safe to
// share between threads. An element or member shares the text of the value that contains it.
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
    kBlob,
  };

  // No limit lets a value nest deeper than this, so code may safely recurse over a value.
  static constexpr int64_t kMaxDepth = 1024;

  // Makes `undefined`.
  Value();

  template <class T>
    requires(!std::same_as<T, Value> && Writable<std::decay_t<const T>>)
  Value(const T& value);

  // Parses JSON text, with or without tags. Throws INVALID_VALUE if it is malformed, and SIZE_LIMIT
  // if it is deeper than `max_depth` or larger than `max_bytes`. A part that the value refers to
  // several times counts each time.
  static Value Parse(std::string text, int64_t max_depth = kMaxDepth,
                     int64_t max_bytes = int64_t{1} << 30);

  static Value Array(std::initializer_list<Value> elements = {});
  static Value Object(std::initializer_list<std::pair<std::string_view, Value>> members = {});

  // The value's text. It is ordinary JSON if the value holds only what JSON can express.
  std::string_view text() const noexcept { return text_; }

  Kind kind() const;
  bool is_undefined() const { return kind() == Kind::kUndefined; }

  // Converts the value to T. Throws ValueMismatch if it does not fit.
  template <class T>
  T As() const {
    return Converter<T>::Read(*this);
  }

  // The next four methods read the parts of a value. A part that is referred to several times
  // appears as copies. They throw ValueMismatch for a cycle, or a value of the wrong kind. Each
  // call scans the text from its start, so prefer ForEach to indexing in a loop.

  // Visits the elements of an array or a set, or the [key, value] pairs of a map.
  void ForEachElement(const std::function<void(const Value&)>& visit) const;
  // Visits the members of an object, or the fields of an error.
  void ForEachMember(const std::function<void(std::string_view, const Value&)>& visit) const;
  // Returns `undefined` if there is no such element or member.
  Value operator[](size_t index) const;
  Value operator[](std::string_view key) const;

  // Compares the text, so the order of keys matters.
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

// Thrown when a value does not have the expected type or shape. The message includes the path, as
// in "orders[3].amount: expected a number, got a string".
class RUNSDK_EXPORT ValueMismatch : public Error {
 public:
  explicit ValueMismatch(std::string problem, std::string path = "");
  static ValueMismatch Expected(std::string_view what, const Value& got);

  // Returns this mismatch with `key` or `index` put in front of its path.
  ValueMismatch At(std::string_view key) const;
  ValueMismatch At(size_t index) const;

 private:
  ValueMismatch Under(std::string step) const;

  std::string problem_;
  std::string path_;
};

// Builds one Value, piece by piece in the order of its text. Begin and End calls must be balanced,
// and the keys of an object must be distinct. A string that is not UTF-8 throws ValueMismatch.
class RUNSDK_EXPORT ValueWriter {
 public:
  ValueWriter& Null();
  ValueWriter& Boolean(bool value);
  ValueWriter& Number(double value);
  // Beyond 2^53, where a number would lose digits, Integer and Unsigned write a BigInt.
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
