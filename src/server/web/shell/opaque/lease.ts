// The addresses of a frame's files work only while its shell keeps asking for them with the cookie.

/** The server's lease is five times as long, since a tab in the background runs its timers late. */
const RENEW_MS = 60_000;

/** Gives a function that returns once the lease is fresh, or cannot be had. */
export function keepLease(address: string): () => Promise<void> {
  let renewal: Promise<void> | undefined;
  let renewedAt = 0;
  const renew = async () => {
    const response = await fetch(address, { method: 'PUT' }).catch(() => undefined);
    renewedAt = response?.ok ? Date.now() : 0;
    renewal = undefined;
  };
  const freshen = async () => {
    if (Date.now() - renewedAt > RENEW_MS) await (renewal ??= renew());
  };
  void freshen();
  setInterval(() => void freshen(), RENEW_MS / 10);
  // The computer may have slept, or the person may have signed in again.
  const renewNow = () => void (renewal ??= renew());
  addEventListener('online', renewNow);
  document.addEventListener('visibilitychange', () => document.hidden || renewNow());
  addEventListener('pagehide', () => {
    renewedAt = 0;
    fetch(address, { method: 'DELETE', keepalive: true }).catch(() => {});
  });
  return freshen;
}
