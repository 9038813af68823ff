// Tells the shell of the page's errors and console output, for the app's log.

import { Element, origin } from '../globals.ts';
import { LEVELS, MAX_TEXT, type PageReport, rankOf } from '../page_report.ts';
import { consoleText } from './console_text.ts';
import { isPage, pathOf, sourceAt, sourceInStack } from './sources.ts';

const REPORTS_PER_SECOND = 50;

type Kind = Pick<PageReport, 'kind' | 'level'>;
type Details = Pick<PageReport, 'text' | 'file' | 'line' | 'stack'>;

const stackOf = (thrown: unknown): unknown => (thrown instanceof Error ? thrown.stack : undefined);

function whyBlocked({ blockedURI, effectiveDirective }: SecurityPolicyViolationEvent): string {
  const what = pathOf(blockedURI) ?? blockedURI.split('?')[0];
  const advice = /^(https?|wss?):/.test(what ?? '')
    ? ' A page has no network. Put the file in public/, or fetch it in the server module.'
    : '';
  return `The content security policy (${effectiveDirective}) blocked ${what}.${advice}`;
}

/** The server itself logs a file that is missing. */
function whyNotLoaded(element: Element): string | undefined {
  const path = pathOf((element as HTMLScriptElement).src ?? '');
  if (path?.startsWith('/api/')) return `The <${element.localName}> at ${path} did not load.`;
  if (element.localName !== 'script' || (path === undefined && element.hasAttribute('src'))) return;
  return `${path ? `The script ${path}` : 'A script in the page'}, or a module that it imports, is missing or is not JavaScript.`;
}

function sourceOfBlocked({ sourceFile, lineNumber }: SecurityPolicyViolationEvent) {
  const source = sourceAt(sourceFile, lineNumber);
  // In an opaque frame, the line may be one of the loader, which has the page's URL.
  return source && origin === 'null' && isPage(source.file) ? { file: source.file } : source;
}

/** Call this before any script of the page. */
export function reportToLog(version?: number): void {
  const shell = top;
  let counts = [0, 0, 0];
  let second = 0;
  let isDescribing = false;

  const report = (kind: Kind, describe: () => Details): void => {
    const now = Math.floor(Date.now() / 1000);
    if (now !== second) [second, counts] = [now, [0, 0, 0]];
    const count = ++counts[rankOf(kind)]!;
    if (isDescribing || count > REPORTS_PER_SECOND + 1) return;
    isDescribing = true;
    try {
      const details =
        count > REPORTS_PER_SECOND ? { text: '(More was left out of the log.)' } : describe();
      const log: PageReport = { ...kind, ...details, version, page: pathOf(location.href) };
      // The ticket in an address gives access to the app's files.
      log.text = log.text.slice(0, MAX_TEXT).replace(/https?:\/\/[^/\s]+\/frames\/[\w.-]*/g, '');
      shell?.postMessage({ log }, '*');
    } catch {
      // A value that cannot be described must not break the page.
    } finally {
      isDescribing = false;
    }
  };

  for (const level of LEVELS) {
    const write = console[level].bind(console);
    console[level] = (...args: unknown[]) => {
      write(...args);
      report({ kind: 'console', level }, () => ({
        text: consoleText(args),
        // Where a caught error was thrown says more than where it was logged.
        ...(sourceInStack(args.map(stackOf).find(Boolean)) ?? {
          ...sourceInStack(new Error().stack),
          stack: undefined,
        }),
      }));
    };
  }
  const onError = (event: Event): void => {
    if (event instanceof ErrorEvent) {
      return report({ kind: 'uncaught' }, () => ({
        text: event.error instanceof Error ? consoleText([event.error]) : event.message,
        ...(sourceInStack(stackOf(event.error)) ?? sourceAt(event.filename, event.lineno)),
      }));
    }
    const text = event.target instanceof Element && whyNotLoaded(event.target);
    if (text) report({ kind: 'not_loaded' }, () => ({ text }));
  };
  // The error of an element does not bubble.
  addEventListener('error', onError, { capture: true });
  addEventListener('unhandledrejection', ({ reason }) =>
    report({ kind: 'unhandled' }, () => ({
      text: consoleText([reason]),
      ...sourceInStack(stackOf(reason)),
    })),
  );
  addEventListener('securitypolicyviolation', (event) =>
    report({ kind: 'blocked' }, () => ({
      text: whyBlocked(event),
      ...sourceOfBlocked(event),
    })),
  );
}
