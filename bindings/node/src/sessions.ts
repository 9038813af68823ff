// Sessions, in which each script sees the variables of the scripts before it. See docs/sessions.md.

/** What happens when a script makes the same write as an earlier one that did not complete. */
export type OnRepeat = 'refuse' | 'reuse' | 'repeat';

/**
 * A session that passes a limit loses its variables, and keeps its labels and remembered writes.
 * docs/sessions.md has the defaults.
 */
export interface SessionLimits {
  scripts?: number;
  /** The size of the scripts' journals, which hold every result that the scripts were given. */
  bytes?: number;
  cpuMs?: number;
  /** How long the variables last without a new script. */
  idleMs?: number;
  /** Without a store: the size of the journals of all sessions together. */
  totalBytes?: number;
}

/** Describes a variable of a session, without its value. */
export interface Variable {
  name: string;
  /** In TypeScript's notation, as read from a sample of the value. */
  type: string;
  /** The number of elements of an array, a Map or a Set, or of characters of a string. */
  length?: number;
  /** About how much data the value holds. Only `describeSession` sets it. */
  bytes?: number;
}

/** The part of an outcome that concerns its session. */
export interface SessionOutcome {
  name: string;
  /** The script's number in the session, from 1. Later stack traces call it `script-N`. */
  script: number;
  /** What the run did to the variables. Only with `kept` does the next script see its changes. */
  change: 'pending' | 'kept' | 'unchanged' | 'superseded' | 'dropped';
  /** With `kept`: the variables that the script declared or created. */
  variables: Variable[];
  /** True if the session's variables had expired, so that this script started with none. */
  expired: boolean;
}

/** A session's name counts only within its scope and principal. Both are empty by default. */
export interface SessionOwner {
  scope?: string;
  principal?: string;
}

/** Selects a page of `sessions`. A filter that is not set matches every session. */
export interface SessionQuery {
  /** With `name`, a scope or a principal that is not set is the empty one. */
  name?: string;
  scope?: string;
  principal?: string;
  limit?: number;
  /** The id of the last session on the previous page. */
  after?: string;
}

export interface SessionSummary {
  /** Sessions are listed in the order of their ids, which have no other meaning. */
  id: string;
  name: string;
  scope: string;
  principal: string;
  /** How many scripts the session has started. */
  scripts: number;
  usedAt: string;
}

/** A write that a session remembers, because the run that made it has not completed. */
export interface SessionWrite {
  runId: string;
  /** The call's index in that run. */
  call: number;
  function: string;
  state: 'done' | 'unknown' | 'waiting';
  /** The open request that settles the write, if there is one. */
  requestId?: string;
}

export interface SessionInfo extends SessionSummary {
  /** The last run whose variables were kept. Absent if the session has no variables. */
  lastRunId?: string;
  /** What counts towards the session limit `bytes`. */
  bytes: number;
  labels: string[];
  variables: Variable[];
  writes: SessionWrite[];
}
