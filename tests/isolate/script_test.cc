// What a script can do, and what it is told when it goes wrong.

#include "hostfns/names.h"
#include "support/harness.h"

namespace runsdk::test {
namespace {

TEST(Script, IsTheBodyOfAnAsyncFunction) {
  CheckCases({
      {"return await tools.echo(1) + 1", "2"},
      {"", "undefined"},
      {"return this === globalThis", "true"},
      {"// only a comment", "undefined"},
      {"'use strict'; return this === undefined", "true"},
      {"\xEF\xBB\xBF#!/usr/bin/env node\r\nconst s = `a\r\nb`;\r\nreturn s;\r\n", R"("a\nb")"},
      {"const seen = await globalThis.tools.echo(1); const tools = [seen], input = 2; return "
       "[tools, input]",
       "[[1],2]"},
      {"const { echo } = await tools; return [await echo(2), echo.name]", R"([2,"echo"])"},
      {"}); (async function () {", "", code::kSyntaxError},
      {"}, tools.count(), function () {", "", code::kSyntaxError},
      {"const a = 1;\nif (a)", "Unexpected end of input", code::kSyntaxError, 2},
  });
}

TEST(Script, GetsItsInputAndGlobals) {
  CheckCases({{"return [input.rows[1], qty * price]", "[2,7.5]"}},
             {.input = Json(R"({"rows":[1,2]})"), .globals = Json(R"({"qty":3,"price":2.5})")});
}

TEST(Script, MayBeTypeScript) {
  CheckCases({
      {"interface A { n: number }\nconst a: A = await tools.echo({ n: 4 }) as A;\nreturn a.n!;",
       "4"},
      {"const T = 1, id = (x) => x; return id<T>(5);", "5"},
      {"const a = 1, b = 2; return [a < b, b > a, a < b ? a : b];", "[true,true,1]"},
      {"enum E { A, B } class P { constructor(private n: number) {} } return [E.B, new P(2) "
       "satisfies P];",
       R"([1,{"n":2}])"},
      {"import type { T } from './t'; declare namespace N { namespace M { const x: T } } return 1;",
       "1"},
      {"const namespace = { module: 1 }; return namespace.module as number;", "1"},
      {"let a = 1;\nnamespace N { a = 2; }\nreturn a;", "2"},
  });
}

TEST(Script, ErrorsHaveItsOwnLines) {
  CheckCases({
      {"const a = 1;\nconst b = ;\nreturn a;", "Unexpected token", code::kSyntaxError, 2},
      {"const a: number = 1;\n\nconst b: = 2;", "Type expected", code::kSyntaxError, 3},
      {"let a: number;\nlet a: number;", "already been declared", code::kSyntaxError, 2},
      {"interface A {\n n: number;\n}\nconst a: A = null as any;\nreturn a.n;", "TypeError",
       code::kScriptError, 5},
      {"1;\r\n2;\r\nthrow new RangeError('far')", "RangeError: far", code::kScriptError, 3},
      {"await tools.echo(1);\nJSON.parse('{')", "SyntaxError", code::kScriptError, 2},
      {"const a = 1;\nawait tools.fail('secret');", "tools.fail failed", code::kHostError, 2},
      {"\nsetTimeout(() => { null.x; }, 1);", "TypeError", code::kScriptError, 2},
      {"\nqueueMicrotask(() => { null.x; });", "TypeError", code::kScriptError, 2},
      {"throw { status: 404 };", "404", code::kScriptError},
      {"throw null", "null", code::kScriptError},
      {"throw new Proxy({}, { get() { throw 1; } })", "Uncaught", code::kScriptError},
      {"throw new Error('\\ud83d'.repeat(1e6))", "...", code::kScriptError},
      {"1;\n'\xFF'", "not UTF-8", code::kSyntaxError, 2},
      {std::string(100'000, '(') + "1" + std::string(100'000, ')'), "nested too deeply",
       code::kSyntaxError},
  });
}

TEST(Script, AStackShowsOnlyTheScriptByItsColumnsAsGiven) {
  const Outcome outcome = Runtime()
                              .Run(
                                  "function f(a: number, b: Array<string>) { return b.length; "
                                  "}\n[1].map((n) => f(n, null));")
                              .get();
  EXPECT_EQ(outcome.error.column, 52);
  EXPECT_EQ(outcome.error.stack,
            "TypeError: Cannot read properties of null (reading 'length')\n"
            "    at f (script:1:52)\n    at script:2:16\n    at script:2:5");
}

TEST(Script, RunsUntilItIsIdle) {
  CheckCases({
      {"await new Promise(() => {});", "", code::kStalled},
      {"Promise.reject(new Error('stray')); await tools.slow(5, 0); return 1;", "stray",
       code::kScriptError, 1},
      {"tools.fail('x'); return 1;", "", code::kHostError, 1},
      {"const p = tools.fail('x'); await tools.slow(10, 0); try { await p; } catch { return "
       "'caught'; }",
       R"("caught")"},
      {"const late = new Promise((_, no) => setTimeout(no, 3e4)); return await "
       "Promise.race([tools.echo(1), late]);",
       "1"},
      {"const all = await Promise.all(Array.from({ length: 100 }, (_, i) => tools.slow(1, i))); "
       "return all.reduce((a, b) => a + b);",
       "4950"},
  });
}

TEST(Script, CallsThatItDidNotAwaitStillFinish) {
  const Tools tools;
  Runtime runtime({.functions = tools.functions});
  EXPECT_TRUE(Completes(runtime
                            .Run("[1, 2, 3].forEach(async () => { await tools.slow(5, 0); await "
                                 "tools.count(); }); return 1")
                            .get(),
                        "1"));
  EXPECT_EQ(*tools.counted, 3);
}

TEST(Script, OnlyAReturnDropsItsTimers) {
  Runtime runtime;
  EXPECT_EQ(LogText(runtime.Run("setTimeout(console.log, 5, 'late');").get()), "late\n");
  EXPECT_EQ(LogText(runtime.Run("setTimeout(console.log, 5, 'late'); return;").get()), "");
}

TEST(Script, TimersFireInOrder) {
  CheckCases({
      {"const seen = []; const see = (x) => seen.push(x);"
       "for (const ms of [8, 1, 5, 1, 3, -1, NaN, 2]) setTimeout(see, ms, String(ms));"
       "clearTimeout(setTimeout(see, 2, 'never')); queueMicrotask(() => see('m'));"
       "await new Promise((done) => setTimeout(done, 20)); return seen.join();",
       R"("m,-1,NaN,1,1,2,3,5,8")"},
      {"let n = 0; await new Promise((done) => { const id = setInterval(() => ++n === 3 && "
       "done(clearInterval(id)), 1); }); return n;",
       "3"},
      {"const t = Date.now(); await new Promise((done) => setTimeout(done, 15)); return Date.now() "
       "- t >= 15;",
       "true"},
      {"setTimeout('1')", "must be a function", code::kScriptError},
  });
}

TEST(Script, LogsWithLevelsAsNodeFormats) {
  const Outcome outcome =
      Runtime()
          .Run(
              "console.log('%s has %d', 'cart', 2, { a: [1, 'x'] }, new Map([['k', 1n]]));"
              "console.warn('100%'); console.error(); console.debug('\\ud83d')")
          .get();
  EXPECT_EQ(outcome.logs, (std::vector<LogLine>{
                              {LogLevel::kLog, "cart has 2 { a: [ 1, 'x' ] } Map(1) { 'k' => 1n }"},
                              {LogLevel::kWarn, "100%"},
                              {LogLevel::kError, ""},
                              {LogLevel::kDebug, "\uFFFD"}}));
}

TEST(Script, WhatCannotCrossIsNamedByItsPath) {
  CheckCases({
      {"return { rows: [0, 0, 0, { callback() {} }] }", "result.rows[3].callback is a function",
       code::kNotSerializable},
      {"return { user: { orders: tools.echo([]) } }",
       "result.user.orders is a Promise; is an await", code::kNotSerializable},
      {"return { 'a b': new Map([['k', Symbol()]]) }", R"(result["a b"].k is a symbol)",
       code::kNotSerializable},
      {"return [new WeakMap()]", "result[0] is of type WeakMap", code::kNotSerializable},
      {"return [1].values()", "Array Iterator", code::kNotSerializable},
      {"\nawait tools.echo({ f() {} })", "tools.echo: arguments[0].f", code::kNotSerializable, 2},
      {"return await tools.echo(() => {}).catch((e) => e.code)", R"("NOT_SERIALIZABLE")"},
      {"class P { x = 1; m() {} } return [new P(), { toJSON: () => 2 }, Object(3), "
       "Object.create(null)]",
       R"([{"x":1},2,3,{}])"},
      {"let n = 0; return { get once() { return ++n; } }", R"({"once":1})"},
  });
}

TEST(Script, HasExactlyTheseGlobalsAndNoFunctionMayHideOne) {
  const auto names = Runtime()
                         .Run("return Object.getOwnPropertyNames(globalThis).sort()")
                         .get()
                         .value.As<std::vector<std::string>>();
  std::string all;
  for (const std::string& name : names) {
    all += name + " ";
    // No standard has this one, so an application may take the name.
    if (name == "sleep") continue;
    EXPECT_TRUE(Throws([&] { internal::CheckGlobalName(name); }, code::kInvalidOption, "built-in"))
        << name;
  }
  EXPECT_EQ(
      all,
      "AbortController AbortSignal AggregateError Array ArrayBuffer AsyncDisposableStack BigInt "
      "BigInt64Array BigUint64Array Blob Boolean DOMException DataView Date DisposableStack Error "
      "EvalError Event EventTarget File Float16Array Float32Array Float64Array FormData Function "
      "Headers Infinity "
      "Int16Array Int32Array Int8Array Intl Iterator JSON Map Math NaN Number Object Promise Proxy "
      "RangeError ReadableStream ReferenceError Reflect RegExp Request Response Set String "
      "SuppressedError Symbol SyntaxError "
      "TextDecoder TextEncoder TypeError URIError URL URLSearchParams Uint16Array Uint32Array "
      "Uint8Array Uint8ClampedArray WeakMap WeakSet atob btoa clearImmediate clearInterval "
      "clearTimeout console crypto decodeURI decodeURIComponent encodeURI encodeURIComponent "
      "escape "
      "eval globalThis input isFinite isNaN parseFloat parseInt performance queueMicrotask "
      "setImmediate setInterval setTimeout sleep structuredClone undefined unescape ");
}

TEST(Script, InheritsExactlyTheseGlobalsWhichAFunctionMayHide) {
  const auto names =
      Runtime()
          .Run("return Object.getOwnPropertyNames(Object.getPrototypeOf(globalThis)).sort()")
          .get()
          .value.As<std::vector<std::string>>();
  std::string all;
  for (const std::string& name : names) {
    all += name + " ";
    EXPECT_NO_THROW(internal::CheckGlobalName(name));
  }
  EXPECT_EQ(all,
            "Buffer ByteLengthQueuingStrategy CompressionStream CountQueuingStrategy CryptoKey "
            "DecompressionStream ReadableByteStreamController ReadableStreamBYOBReader "
            "ReadableStreamBYOBRequest ReadableStreamDefaultController ReadableStreamDefaultReader "
            "Temporal TextDecoderStream TextEncoderStream TransformStream "
            "TransformStreamDefaultController WritableStream WritableStreamDefaultController "
            "WritableStreamDefaultWriter constructor global require self ");
}

TEST(Script, CannotMakeCodeOrReachTheGuest) {
  CheckCases({
      {"return RegExp.lastMatch + RegExp.input + RegExp.$1", R"("")"},
      {"import fs from 'fs'; return 1", "no module", code::kModuleNotFound},
      {"eval('1')", "turned off", code::kScriptError},
      {"tools.echo.constructor('return 1')", "turned off", code::kScriptError},
      {"(async () => {}).constructor('return 1')", "turned off", code::kScriptError},
      {"Error.prepareStackTrace = (_, sites) => sites; return typeof new Error().stack",
       R"("string")"},
      {"return await new Promise((done) => setTimeout(function f() { done(f.caller); }))", "null"},
      {"throw Object.assign(new Error('x'), { code: 'CPU_LIMIT' })", "x", code::kScriptError},
      {"try { await tools.fail('x'); } catch (e) { e.code = 'CANCELLED'; throw e; }", "",
       code::kHostError},
  });
}

TEST(Script, CannotDisturbTheBridgeByChangingBuiltIns) {
  CheckCases({{R"js(
      const { defineProperty, getOwnPropertyNames } = Object, { iterator } = Symbol;
      const sent = [{ a: new Map([[1, new Set([2n])]]), b: new Date(3), c: [, 4], d: new Uint8Array(1) }];
      sent[1] = sent[0];
      const broken = () => { throw 'broken'; };
      const targets = [Array, Array.prototype, Map.prototype, Set.prototype, WeakMap.prototype, String.prototype,
                       Date.prototype, JSON, Reflect, Object, Function.prototype, Math, Promise, Uint8Array];
      const names = targets.map(getOwnPropertyNames);
      for (let t = 0; t < targets.length; t++) {
        for (let n = 0; n < names[t].length; n++) try { if (names[t][n] !== 'length') targets[t][names[t][n]] = broken; } catch {}
      }
      Array.prototype[iterator] = Array.prototype.toJSON = () => 'forged';
      defineProperty(Array.prototype, 0, { set: broken });
      await new Promise((done) => setTimeout(done, 1));
      const back = await tools.echo(sent);
      return [back[0] === back[1], back[0].c];)js",
               R"([true,{"$runsdk":"sparse","value":[2,1,4]}])"}});
}

TEST(Script, SeesNothingOfAnotherRun) {
  Runtime runtime;
  runtime.Run("globalThis.left = 1; Array.prototype.left = 1;").get();
  EXPECT_TRUE(Completes(runtime.Run("return [typeof left, typeof [].left, typeof rehearsal]").get(),
                        R"(["undefined","undefined","undefined"])"));
  EXPECT_NE(runtime.Run("return Math.random()").get().value,
            runtime.Run("return Math.random()").get().value);
}

TEST(Script, HasTheClockZoneAndLocaleOfItsRun) {
  Runtime runtime({.clock = TestClock().function()});
  const std::string source =
      "return [new Date().getHours(), new Intl.DateTimeFormat(undefined, { hour: '2-digit', "
      "hourCycle: 'h23' }).format(),"
      "(1234.5).toLocaleString(), Date.now()]";
  EXPECT_TRUE(Completes(runtime.Run(source).get(), R"([9,"09","1,234.5",1798794000000])"));
  EXPECT_TRUE(Completes(runtime.Run(source, {.time_zone = "Asia/Tokyo", .locale = "de-DE"}).get(),
                        R"([18,"18 Uhr","1.234,5",1798794000000])"));
  EXPECT_TRUE(Fails(runtime.Run(source, {.time_zone = "Europe/Atlantis"}).get(),
                    code::kInvalidOption, "Europe/Atlantis"));
  EXPECT_TRUE(
      Fails(runtime.Run(source, {.locale = "de_DE!"}).get(), code::kInvalidOption, "locale"));
}

// The sandbox kills a task for any system call that it does not expect.
TEST(Script, CanUseAllOfTheEngineInsideTheSandbox) {
  CheckCases({
      {"const o = { granularity: 'word' }; return [...new Intl.Segmenter('th', "
       "o).segment('สวัสดีครับ')].length",
       "2"},
      {"return new Date(0).toLocaleDateString('ja-JP-u-ca-japanese', { timeZone: "
       "'Pacific/Chatham', era: 'long' }).includes('昭和')",
       "true"},
      {"return [new Intl.DisplayNames('fr', { type: 'region' }).of('DE'), 'e\\u0301'.normalize(), "
       "/\\p{Script=Greek}/v.test('α')]",
       R"(["Allemagne","é",true])"},
      {"let sum = 0; for (let i = 0; i < 3e7; i++) sum = (sum + i * i) % 1009; return typeof sum",
       R"("number")"},
      {"const rows = Array.from({ length: 2e5 }, (_, i) => ({ key: String(i * 7919 % 1e5) }));"
       "return Map.groupBy(rows.sort((a, b) => a.key < b.key ? -1 : 1), (row) => row.key).size",
       "100000"},
      {"return String(7n ** 50000n).length", "42255"},
      {"const b = new ArrayBuffer(8, { maxByteLength: 1e7 }); b.resize(1e7); b.resize(1); return "
       "b.transfer(9).byteLength",
       "9"},
      {"function m() { 'use asm'; function f() { return 1; } return { f: f }; } return m().f()",
       "1"},
  });
}

}  // namespace
}  // namespace runsdk::test
