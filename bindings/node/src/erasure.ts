// Removing all that a store holds of one customer. See docs/erasure.md.

/**
 * What `erase` removes: a whole scope, one principal of the scope, or one run of the scope. A
 * `principal` or `runId` that is present but `undefined` or empty is refused.
 */
export interface Erasure {
  /** The default scope of runs is the empty string. */
  scope: string;
  principal?: string;
  runId?: string;
  /** Removes only the principal's runs that have this label, each as by `runId`. */
  label?: string;
  /** Removes only the principal's runs with these ids, and those that `label` selects. */
  runIds?: readonly string[];
  /** Who asked for the erasure, for its receipt. */
  by: string;
}

/** How many of each thing `erase` removed. */
export interface ErasureReport {
  runs: number;
  sessions: number;
  requests: number;
  grants: number;
  /** Items include the keys of `kv` and the records of apps. */
  items: number;
  secrets: number;
  accounts: number;
  /** The number of receipts whose details were blanked. */
  receipts: number;
  /** The items that the principal wrote last, and that were kept because others wrote them too. */
  sharedItems: number;
  /** The rows of the whole store that were kept because they do not record whose they are. */
  unattributed: number;
  /** The keyed hash by which the erasure's receipt names its subject. */
  subject: string;
}

/** Says whose a secret is, so that `erase` can find it. */
export interface SecretOwner {
  scope: string;
  /** Without a principal, the secret belongs to the scope as a whole. */
  principal?: string;
}
