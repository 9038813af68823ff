#include <bit>
#include <map>

#include "support/harness.h"
#include "support/property.h"

namespace runsdk::test {
namespace {

std::string OneOf(const std::vector<std::string>& choices) {
  return choices[static_cast<size_t>(Pick(static_cast<int>(choices.size())))];
}

// A JavaScript string literal, of code units that are often awkward.
std::string Text() {
  if (Pick(4) == 0)
    return OneOf(
        {"'$runsdk'", "'__proto__'", "'value'", "'0'", "'10'", "'toJSON'", "'\"$runsdk\"'"});
  std::string text = "'";
  for (int units = Pick(5); units > 0; --units) {
    text += OneOf(
        {"a", "\\0", "\\n", "\"", "\\\\", "é", "\\u2028", "\\ud83d", "\\ude00", "😀", "{", ","});
  }
  return text + "'";
}

// An expression. `all` holds the containers so far, so that later ones can share or close a cycle.
std::string Expression(int depth) {
  const auto fill = [&](const std::string& empty, const std::function<std::string()>& step) {
    std::string text = "((c) => { all.push(c); ";
    for (int members = Pick(4); members > 0; --members) text += step() + "; ";
    return text + "return c; })(" + empty + ")";
  };
  const auto inner = [&] { return Expression(depth - 1); };
  switch (Pick(depth == 0 ? 7 : 15)) {
    case 0:
      return OneOf({"undefined", "null", "true", "NaN", "-0", "Infinity", "-Infinity", "2 ** 53",
                    "5e-324", "1e21"});
    case 1:
      return "new Float64Array(new BigUint64Array([" +
             std::to_string(*rc::gen::resize(100, rc::gen::arbitrary<uint64_t>())) +
             "n]).buffer)[0]";
    case 2:
      return Text();
    case 3:
      return OneOf({"0n", "-1n", "2n ** 200n", "new Date(-1)", "new Date(NaN)", "new Date(8.64e15)",
                    "/a\\/[\"]/giu"});
    case 4:
      return OneOf({"new Uint8Array([0, 255, 7]).subarray(1)", "new Float64Array([NaN, -0])",
                    "new BigInt64Array([-1n])", "new ArrayBuffer(0)",
                    "new Uint8Array([1, 2, 3, 4]).buffer", "new DataView(new ArrayBuffer(5), 2)"});
    case 5:
      return "new RegExp(RegExp.escape(" + Text() + "))";
    case 6:
      return "all.at(" + std::to_string(Pick(100)) + " % (all.length || 1))";
    case 7:
    case 8:
      return fill("[]", [&] { return "c.push(" + inner() + ")"; });
    case 9:
      return fill("new Array(9)",
                  [&] { return "c[" + std::to_string(Pick(12)) + "] = " + inner(); });
    case 10:
    case 11:
      return fill("{}", [&] { return "put(c, " + Text() + ", " + inner() + ")"; });
    case 12:
      return fill("new Map()", [&] { return "c.set(" + inner() + ", " + inner() + ")"; });
    case 13:
      return fill("new Set()", [&] { return "c.add(" + inner() + ")"; });
    default:
      return fill("new " + OneOf({"Error", "RangeError"}) + "(" + Text() + ")",
                  [&] { return "c.code = " + inner(); });
  }
}

// `same` knows nothing of the value format. It holds two values to the same shape of sharing.
constexpr char kPrologue[] = R"js(
const all = [], pairs = new Map(), taken = new Set();
const put = (o, key, value) => Object.defineProperty(o, key, { value, enumerable: true, configurable: true, writable: true });
const bytes = (v) => (ArrayBuffer.isView(v) ? new Uint8Array(v.buffer, v.byteOffset, v.byteLength) : new Uint8Array(v)).join();
const sameList = (a, b) => a.length === b.length && a.every((x, i) => same(x, b[i]));
function same(a, b) {
  if (typeof a !== 'object' || a === null || typeof b !== 'object' || b === null) return Object.is(a, b);
  if (pairs.has(a) || taken.has(b)) return pairs.get(a) === b;
  pairs.set(a, b);
  taken.add(b);
  if (a === b || Object.getPrototypeOf(a) !== Object.getPrototypeOf(b)) return false;
  if (a instanceof Date) return Object.is(+a, +b);
  if (a instanceof RegExp) return String(a) === String(b);
  if (a instanceof ArrayBuffer || ArrayBuffer.isView(a)) return bytes(a) === bytes(b);
  if (a instanceof Map) return sameList([...a].flat(), [...b].flat());
  if (a instanceof Set) return sameList([...a], [...b]);
  if (a instanceof Error && a.message !== b.message) return false;
  if (Array.isArray(a) && a.length !== b.length) return false;
  return sameList(Object.entries(a).flat(), Object.entries(b).flat());
}
)js";

TEST(Values, ComeBackWholeFromAFunctionAndFromTheJournal) {
  Runtime runtime({.functions = Tools().functions, .keys = {TestKey()}, .pool = {.max_parked = 0}});
  CheckProperty(400, [&] {
    const std::string expression = Expression(4);
    RC_LOG() << expression;
    const Outcome paused = runtime
                               .Run(kPrologue + ("const sent = " + expression) +
                                    "; const back = await tools.echo(sent); await tools.gate(0);"
                                    "return [same(sent, back), back];")
                               .get();
    RC_ASSERT(paused.paused());
    const Outcome outcome = runtime.Resume(CheckpointOf(paused), ApproveAll(paused)).get();
    RC_ASSERT(outcome.completed());
    // A cycle cannot be walked, so this reads the text.
    const std::string text(outcome.value.text());
    RC_ASSERT(text.starts_with("[true,") ||
              text.starts_with(R"({"$runsdk":"graph","value":[[true,)"));
  });
}

TEST(Values, ComeBackWholeFromAScript) {
  Runtime runtime;
  const auto through = [&](const auto& sent) {
    return runtime.Run("return input", {.input = sent})
        .get()
        .value.template As<std::decay_t<decltype(sent)>>();
  };
  CheckProperty(100, [&] {
    const auto integers = *rc::gen::resize(100, rc::gen::arbitrary<std::vector<int64_t>>());
    RC_ASSERT(through(integers) == integers);
    const auto number =
        std::bit_cast<double>(*rc::gen::resize(100, rc::gen::arbitrary<uint64_t>()));
    RC_ASSERT(!std::isfinite(number) ||
              std::bit_cast<uint64_t>(through(number)) == std::bit_cast<uint64_t>(number));

    std::map<std::string, Bytes> files;
    for (const auto& [name, content] : *rc::gen::arbitrary<std::map<std::string, std::string>>()) {
      const auto bytes = std::as_bytes(std::span(content));
      files[DecodeText(name).value_or("$runsdk")] = Bytes(bytes.begin(), bytes.end());
    }
    RC_ASSERT(through(files) == files);
  });
}

// Whatever the check lets through, the readers that trust it must get through too.
void Walk(const Value& value) {
  const Value::Kind kind = value.kind();
  try {
    if (kind == Value::Kind::kObject || kind == Value::Kind::kError) {
      value.ForEachMember([](std::string_view, const Value& member) { Walk(member); });
    } else if (kind == Value::Kind::kArray || kind == Value::Kind::kMap ||
               kind == Value::Kind::kSet) {
      value.ForEachElement(Walk);
    }
    if (kind == Value::Kind::kString) value.As<std::string>();
    if (kind == Value::Kind::kBytes) value.As<Bytes>();
    if (kind == Value::Kind::kNumber) value.As<double>();
    if (kind == Value::Kind::kDate) value.As<Time>();
  } catch (const ValueMismatch&) {
    return;
  }
}

TEST(Values, DamagedTextIsRefusedOrReadsAsAValue) {
  Runtime runtime;
  int accepted = 0;
  CheckProperty(100, [&] {
    const std::string good(runtime.Run(kPrologue + ("return " + Expression(4))).get().value.text());
    for (int i = 0; i < 100; ++i) {
      std::string text = good;
      text.replace(static_cast<size_t>(Pick(static_cast<int>(text.size()))),
                   static_cast<size_t>(Pick(3)),
                   OneOf({"", " ", "0", "1", "\"", "\\", "[", "]", "{", "}", ",", ":", "-", "e"}));
      auto parsed = Result<Value>::Of([&] { return Json(text); });
      if (!parsed.ok()) continue;
      ++accepted;
      Walk(parsed.value());
      RC_ASSERT(Json(std::string(parsed.value().text())) == parsed.value());
    }
  });
  EXPECT_GT(accepted, 500);
}

}  // namespace
}  // namespace runsdk::test
