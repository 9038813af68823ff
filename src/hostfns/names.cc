#include "hostfns/names.h"

#include <algorithm>
#include <unordered_set>

#include "base/text/identifier.h"
#include "base/text/letters.h"
#include "base/text/name_pattern.h"
#include "base/text/strings.h"
#include "base/text/utf8.h"
#include "runsdk/errors.h"

namespace runsdk::internal {
namespace {

constexpr size_t kMaxFunctionNameBytes = 256;

// A test holds this to the globals of a real script.
constexpr std::string_view kBuiltIns =
    " AbortController AbortSignal AggregateError Array ArrayBuffer AsyncDisposableStack BigInt"
    " BigInt64Array BigUint64Array Boolean DOMException DataView Date DisposableStack Error "
    "EvalError"
    " Event EventTarget Float16Array Float32Array Float64Array Function Infinity Int16Array"
    " Int32Array Int8Array Intl Iterator JSON Map Math NaN Number Object Promise Proxy RangeError"
    " ReferenceError Reflect RegExp Set String SuppressedError Symbol SyntaxError TextDecoder"
    " TextEncoder TypeError URIError URL URLSearchParams Uint16Array Uint32Array Uint8Array"
    " Blob File FormData Headers ReadableStream Request Response"
    " Uint8ClampedArray WeakMap WeakSet atob btoa clearImmediate clearInterval clearTimeout console"
    " crypto decodeURI decodeURIComponent encodeURI encodeURIComponent escape eval globalThis input"
    " isFinite isNaN parseFloat parseInt performance queueMicrotask setImmediate setInterval"
    " setTimeout structuredClone undefined unescape ";

constexpr std::string_view kReservedWords =
    " arguments await break case catch class const continue debugger default delete do else enum"
    " export extends false finally for function if implements import in instanceof interface let "
    "new"
    " null private protected public return static super switch this throw true try typeof var void"
    " while with yield ";

// Never freed, since a runtime may still be at work while the process exits.
const std::unordered_set<std::string_view>& SetOf(std::string_view words) {
  auto& set = *new std::unordered_set<std::string_view>;
  for (const std::string_view word : Split(words, ' ')) set.insert(word);
  set.erase("");
  return set;
}

bool IsBuiltIn(std::string_view word) {
  static const auto& kWords = SetOf(kBuiltIns);
  return kWords.contains(word);
}

// Whether the language's rules for such a letter allow it is for the parser to say.
bool IsWord(std::string_view name) {
  return !name.empty() && !IsDigit(name[0]) && std::ranges::all_of(name, [](char c) {
    return IsIdentifierPart(c) || static_cast<unsigned char>(c) >= 0x80;
  });
}

[[noreturn]] void Refuse(std::string_view name, std::string_view problem) {
  throw Error(code::kInvalidOption,
              "the name \"" + Excerpt(name, kMaxFunctionNameBytes) + "\" " + std::string(problem));
}

}  // namespace

bool IsReservedWord(std::string_view word) {
  static const auto& kWords = SetOf(kReservedWords);
  return kWords.contains(word);
}

std::string ScriptName(std::string_view name) {
  std::string typed(name);
  std::ranges::replace(typed, '-', '_');
  return typed;
}

std::string ScriptName(std::string_view name, const HostFunction& function) {
  const size_t dot = function.keeps_hyphens ? name.rfind('.') : std::string_view::npos;
  if (dot == std::string_view::npos) return ScriptName(name);
  return ScriptName(name.substr(0, dot)).append(name.substr(dot));
}

bool CanNameVariable(std::string_view name) {
  return IsWord(name) && name != "__proto__" && !IsReservedWord(name);
}

void CheckGlobalName(std::string_view name) {
  if (!CanNameVariable(name))
    Refuse(name, IsReservedWord(name) ? "is a reserved word" : "is not a JavaScript identifier");
  if (IsBuiltIn(name)) Refuse(name, "would hide a built-in of the script");
}

void CheckFunctionName(std::string_view name) {
  if (name.size() > kMaxFunctionNameBytes) Refuse(name, "is longer than 256 bytes");
  const std::string typed = ScriptName(name);
  const std::vector<std::string_view> steps = Split(typed, '.');
  for (const std::string_view step : steps) {
    if (!IsUnicodeIdentifier(step)) Refuse(name, "must be words joined by dots, as in orders.list");
    // JavaScript would call these by itself, on `await` or when it copies the namespace.
    if (step == "then" || step == "toJSON" || step == "__proto__") {
      Refuse(name, "uses a word that has a meaning of its own in JavaScript");
    }
  }
  CheckGlobalName(steps[0]);
}

bool Matches(const std::vector<std::string>& patterns, std::string_view name) {
  return std::ranges::any_of(patterns,
                             [&](std::string_view pattern) { return Selects(pattern, name); });
}

}  // namespace runsdk::internal
