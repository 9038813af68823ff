// What a page tells the shell for the app's log, in a message of the form `{ log: report }`.

export const KINDS = ['console', 'uncaught', 'unhandled', 'blocked', 'not_loaded'] as const;
export const LEVELS = ['debug', 'log', 'info', 'warn', 'error'] as const;
export const MAX_TEXT = 2000;

export interface PageReport {
  kind: (typeof KINDS)[number];
  level?: (typeof LEVELS)[number];
  text: string;
  version?: number;
  /** The paths of the page and of the code, as in `/app.js`. */
  page?: string;
  file?: string;
  line?: number;
  stack?: string;
}

/** Reports are counted by their rank, so that a flood of one rank leaves room for the others. */
export function rankOf({ kind, level }: Pick<PageReport, 'kind' | 'level'>): 0 | 1 | 2 {
  if (kind !== 'console') return 0;
  return level === 'error' || level === 'warn' ? 1 : 2;
}
