// Policies as the application gives them. docs/policy.md has their language.

import { fileURLToPath } from 'node:url';

import type { Approvers, CallInfo, Effect, Request, Ruling, Verdict } from './types.ts';

type Scalar = string | number | boolean;
type OneOrMore<T> = T | readonly T[];

/** A condition that one argument must meet. */
export type Condition =
  | OneOrMore<Scalar>
  | { not: Condition }
  | {
      equals?: Scalar;
      oneOf?: readonly Scalar[];
      glob?: OneOrMore<string>;
      min?: number;
      max?: number;
      above?: number;
      below?: number;
    };

interface Entry {
  function?: OneOrMore<string>;
  effect?: OneOrMore<Effect>;
  principal?: OneOrMore<string>;
  role?: OneOrMore<string>;
  scope?: OneOrMore<string>;
  /** Matches a run that has any of these labels. A rule that allows cannot use it. */
  label?: OneOrMore<string>;
  /** Matches a run that has all of these labels. A rule that allows cannot use it. */
  allLabels?: OneOrMore<string>;
  /** Conditions on the arguments, by path, such as `order.amount`. */
  args?: Readonly<Record<string, Condition>>;
  reason?: string;
  summary?: string;
  approvers?: Partial<Approvers>;
  /** How long a request stays open, such as `15m`. */
  expiresIn?: string;
  humanOnly?: boolean;
  /** Lets the entry name a function, a label or a role that a run does not have. */
  optional?: boolean;
}

export interface PolicyRule extends Entry {
  name?: string;
  verdict: Ruling['verdict'];
}

export interface PolicyBudget extends Entry {
  name: string;
  /** The argument to add up. Without it, calls are counted. */
  sum?: string;
  limit: number;
  per: 'run' | 'principal' | 'scope';
  /** The period over which the budget counts, such as `24h`. */
  window?: string;
  over?: 'deny' | 'ask';
}

export interface PolicyData {
  /** The verdict for a call that no rule covers. The default is `deny`. */
  default?: Ruling['verdict'];
  roles?: Readonly<Record<string, OneOrMore<string>>>;
  rule?: readonly PolicyRule[];
  budget?: readonly PolicyBudget[];
}

export type PolicyFunction = (call: CallInfo, args: unknown[]) => Verdict | Promise<Verdict>;

/** The path of a TOML file, an object with the same content, or a function. */
export type Policy = string | URL | PolicyData | PolicyFunction;

/**
 * Can allow or deny a call that would otherwise wait for a person. If the reviewer returns `ask`,
 * throws or takes too long, the person is asked.
 */
export type Reviewer = (call: CallInfo, request: Request) => Ruling | Promise<Ruling>;

/** @internal */
export function specOfPolicy(policy: Policy | undefined): unknown {
  if (policy === undefined) return undefined;
  if (typeof policy === 'function') return 'callback';
  if (policy instanceof URL) return { file: fileURLToPath(policy) };
  return typeof policy === 'string' ? { file: policy } : { data: policy };
}
