// Asks the shell to follow runs, so that one poll serves the bar and every HTTP request that waits.

import type { Watcher, WatcherMessage } from '../answers.ts';
import { URL } from '../globals.ts';

// Only the shell may frame an app.
const tell = (message: WatcherMessage, ports: MessagePort[] = []): void =>
  top?.postMessage(message, '*', ports);

export const shellWatcher: Watcher = {
  ended(runId) {
    const { port1, port2 } = new MessageChannel();
    tell({ waitFor: runId }, [port2]);
    return new Promise((resolve) => (port1.onmessage = () => resolve(port1.close())));
  },
  collected: (runId) => tell({ collected: runId }),
  failed: (isSignedOut) => tell({ failed: isSignedOut }),
};

export const isForModule = (url: string | URL): boolean =>
  URL.parse(url, document.baseURI)?.href.startsWith(`${location.origin}/api/`) === true;
