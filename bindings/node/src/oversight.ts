// Grants, revocations, receipts and the answers of the policy tools. See docs/approvals.md,
// docs/audit.md and docs/policy.md.

import type { Effect, Failure, GrantTerms, Ruling } from './types.ts';

type Kind = Ruling['verdict'];

export interface Grant {
  id: string;
  application: string;
  scope: string;
  principal: string;
  function: string;
  /** The run that the grant covers. Absent if it covers all runs of the principal. */
  runId?: string;
  args?: GrantTerms['args'];
  maxCalls: number;
  usedCalls: number;
  expiresAt?: string;
  requestId: string;
  by: string[];
  createdAt: string;
}

/** A revocation denies the calls that match all of the fields that it sets. */
export interface RevokeOptions {
  principal?: string;
  scope?: string;
  /** A name, a namespace, or a pattern with `*`. */
  function?: string;
  /** Denies every call. Set it instead of `principal`, `scope` and `function`. */
  everything?: boolean;
  by?: string;
  /** Recorded in the receipt. Scripts do not see it. */
  reason?: string;
  /** Accepts a `function` that matches no function of the runtime or of a stored run. */
  force?: boolean;
}

export interface Revocation extends Omit<RevokeOptions, 'force'> {
  /**
   * The number of unfinished runs that match. Only `revoke` sets it, for a principal or a scope.
   */
  runs?: number;
  id: string;
  createdAt: string;
}

export interface Receipt {
  number: number;
  time: string;
  kind: 'verdict' | 'decision' | 'effect' | 'grant' | 'revocation' | 'fork' | 'erasure' | 'key';
  result: string;
  runId?: string;
  call?: number;
  function?: string;
  /** For an `erasure`: a keyed hash of what was erased. */
  subject?: string;
  /** For an `erasure`: the ranges of the numbers of the receipts that it blanked. */
  blanked?: [first: number, last: number][];
  /** For a `key`: the public keys that sign before and after the rotation. */
  oldKey?: string;
  newKey?: string;
  policy: string;
  previous: string;
  detailsHash: string;
  sealedHash: string;
  signature: string;
  /** Empty if an erasure or a retention has blanked the receipt. */
  details: Record<string, unknown>;
}

export interface ReceiptQuery {
  runId?: string;
  /** For the next page, the number of the last receipt of the previous page. */
  after?: number;
  limit?: number;
}

export interface AuditOptions {
  /** The path or URL of a store to verify instead of the runtime's own. */
  store?: string;
  /** The path of exported receipts to verify instead of the runtime's store. */
  file?: string;
  /** The public key that you trust. The default is the key in the store. */
  key?: string;
  /** The `head` of an earlier report. With it, receipts removed from the end are detected too. */
  head?: string;
}

export interface AuditReport {
  ok: boolean;
  receipts: number;
  head: string;
  key: string;
  /** The number of receipts that are stored but not yet signed, and so were not checked. */
  waiting: number;
  problem?: { kind: 'altered' | 'missing' | 'reordered'; receipt: number; message: string };
}

export interface ReplayReport {
  runId: string;
  matches: boolean;
  turns: number;
  calls: number;
  error?: Failure;
}

/** Everything that a policy can know about a call. */
export interface PolicyCall {
  function: string;
  arguments?: Readonly<Record<string, unknown>>;
  effect?: Effect;
  principal?: string;
  roles?: readonly string[];
  scope?: string;
  labels?: readonly string[];
}

export interface ExplanationItem {
  name: string;
  line: number;
  verdict: Kind;
  applies: boolean;
  why: string;
}

export interface Explanation {
  verdict: Kind;
  reason: string;
  rules: ExplanationItem[];
  budgets: ExplanationItem[];
}

export interface PolicyTest {
  calls: number;
  changes: {
    receipt: number;
    runId: string;
    call: Required<PolicyCall>;
    before: Kind;
    after: Kind;
    reason: string;
  }[];
}

export interface PolicyCheck {
  within: boolean;
  reason: string;
  call?: Required<PolicyCall>;
}
