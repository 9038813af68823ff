// The script behind Inspector::NextTime.

import { Cron } from 'croner';

export function next([pattern, timezone, after]: [string, string, Date]): Date | null {
  // Its error names the zone.
  new Intl.DateTimeFormat('en', { timeZone: timezone });
  return new Cron(pattern, { timezone }).nextRun(after);
}
