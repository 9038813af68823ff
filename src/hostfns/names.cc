#include "hostfns/names.h"

#include <algorithm>

#include "base/utf8.h"
#include "runsdk/errors.h"

namespace runsdk::internal {
namespace {

constexpr size_t kMaxNameBytes = 256;

// A test holds this to the globals of a real script.
constexpr std::string_view kBuiltIns =
    " AggregateError Array ArrayBuffer AsyncDisposableStack BigInt BigInt64Array BigUint64Array"
    " Boolean DataView Date DisposableStack Error EvalError Float16Array Float32Array Float64Array"
    " Function Infinity Int16Array Int32Array Int8Array Intl Iterator JSON Map Math NaN Number "
    "Object"
    " Promise Proxy RangeError ReferenceError Reflect RegExp Set String SuppressedError Symbol"
    " SyntaxError TypeError URIError Uint16Array Uint32Array Uint8Array Uint8ClampedArray WeakMap"
    " WeakSet clearInterval clearTimeout console decodeURI decodeURIComponent encodeURI"
    " encodeURIComponent escape eval globalThis input isFinite isNaN parseFloat parseInt"
    " queueMicrotask setInterval setTimeout undefined unescape ";

constexpr std::string_view kReservedWords =
    " arguments await break case catch class const continue debugger default delete do else enum"
    " export extends false finally for function if implements import in instanceof interface let "
    "new"
    " null private protected public return static super switch this throw true try typeof var void"
    " while with yield ";

bool IsIn(std::string_view words, std::string_view word) {
  return words.find(" " + std::string(word) + " ") != std::string_view::npos;
}

bool IsLetter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$';
}

bool IsStep(std::string_view step) {
  return !step.empty() && IsLetter(step[0]) && std::ranges::all_of(step, [](char c) {
    return IsLetter(c) || (c >= '0' && c <= '9') || c == '-';
  });
}

[[noreturn]] void Refuse(std::string_view name, std::string_view problem) {
  throw Error(code::kInvalidOption,
              "the name \"" + Excerpt(name, kMaxNameBytes) + "\" " + std::string(problem));
}

}  // namespace

bool IsReservedWord(std::string_view word) { return IsIn(kReservedWords, word); }

void CheckGlobalName(std::string_view name) {
  if (!IsStep(name) || name.find('-') != std::string_view::npos || name == "__proto__") {
    Refuse(name, "is not a JavaScript identifier");
  }
  if (IsReservedWord(name)) Refuse(name, "is a reserved word");
  if (IsIn(kBuiltIns, name)) Refuse(name, "would hide a built-in of the script");
}

void CheckFunctionName(std::string_view name) {
  if (name.size() > kMaxNameBytes) Refuse(name, "is longer than 256 bytes");
  for (size_t start = 0; start <= name.size();) {
    const std::string_view step = name.substr(start, name.find('.', start) - start);
    if (!IsStep(step)) Refuse(name, "must be words joined by dots, as in orders.list");
    if (start == 0) CheckGlobalName(step);
    // JavaScript would call these by itself, on `await` or when it copies the namespace.
    if (step == "then" || step == "toJSON" || step == "__proto__") {
      Refuse(name, "uses a word that has a meaning of its own in JavaScript");
    }
    start += step.size() + 1;
  }
}

bool Matches(const std::vector<std::string>& patterns, std::string_view name) {
  return std::ranges::any_of(patterns, [&](std::string_view pattern) {
    const bool is_prefix = pattern == "*" || pattern.ends_with(".*");
    return is_prefix ? name.starts_with(pattern.substr(0, pattern.size() - 1)) : name == pattern;
  });
}

}  // namespace runsdk::internal
