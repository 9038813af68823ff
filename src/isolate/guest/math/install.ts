// Math with the same bits on every architecture, so that a run can be replayed on another.
//
// V8 computes these functions in C++, by the methods and coefficients of Sun's fdlibm. A compiler for
// arm64 fuses a multiplication and an addition into one step that rounds once, which changes the last
// bit of some results. JavaScript never fuses them. So this folder takes the steps that V8 takes on
// x86-64, and the order of its operations must not change.

import { define } from '../values/primordials.ts';
import { cos, sin, tan } from './angles.ts';
import { acos, asin, atan, atan2 } from './arcs.ts';
import { cbrt, exp, expm1 } from './exponentials.ts';
import { acosh, asinh, atanh, cosh, sinh, tanh } from './hyperbolic.ts';
import { log, log10, log1p, log2 } from './logarithms.ts';
import { parseInt } from './parse-int.ts';

/** Replaces functions of `Math`, and `parseInt`, in a global object. */
export function installPortableMath(global: { Math: object; Number: object }): void {
  // prettier-ignore
  const unary = {
    acos, acosh, asin, asinh, atan, atanh, cbrt, cos, cosh, exp, expm1,
    log, log10, log1p, log2, sin, sinh, tan, tanh,
  };
  // The literals give the functions their names.
  for (const [name, compute] of Object.entries(unary))
    define(global.Math, name, { [name]: (x: unknown) => compute(+(x as string)) }[name], false);
  const binary = {
    atan2: (y: unknown, x: unknown) => atan2(+(y as string), +(x as string)),
    parseInt: (text: unknown, base: unknown) => parseInt(`${text as string}`, (base as number) | 0),
  };
  define(global.Math, 'atan2', binary.atan2, false);
  define(global.Number, 'parseInt', binary.parseInt, false);
  define(global, 'parseInt', binary.parseInt, false);
}
