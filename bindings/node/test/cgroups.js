import { mkdirSync, readFileSync, rmdirSync, writeFileSync } from 'node:fs';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';

/**
 * Makes a cgroup of the controller below this process's own, and gives its folder. Gives nothing
 * where that is not allowed. `settings` has the files to write, of version 1 or 2, whichever exist.
 */
export function cgroup(t, controller, settings) {
  const lines = readFileSync('/proc/self/cgroup', 'utf8')
    .trim()
    .split('\n')
    .map((line) => line.split(':'));
  const [, controllers, path] =
    lines.find(([, names]) => names.split(',').includes(controller)) ??
    lines.find(([, names]) => names === '');
  const folder = join('/sys/fs/cgroup', controllers, path, `runsdk-test-${randomUUID()}`);
  const tries = (action) => {
    try {
      action();
      return true;
    } catch {
      return false;
    }
  };
  if (!tries(() => mkdirSync(folder))) return undefined;
  t.after(async () => {
    for (let i = 0; i < 100 && !tries(() => rmdirSync(folder)); i++) await setTimeout(50);
  });
  const written = Object.entries(settings).filter(([name, value]) =>
    tries(() => writeFileSync(join(folder, name), String(value), { flag: 'r+' })),
  );
  return written.length > 0 ? folder : undefined;
}
