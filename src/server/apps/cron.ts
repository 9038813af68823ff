// The script behind Inspector::NextTimes.

import { Cron } from 'croner';

type Schedules = Record<string, { cron: string; timeZone?: string | null }>;

export function next([schedules, after]: [Schedules, Date]): Record<string, Date> {
  const times: Record<string, Date> = {};
  for (const [name, { cron, timeZone }] of Object.entries(schedules)) {
    try {
      const timezone = timeZone ?? 'UTC';
      // Its error names the zone.
      new Intl.DateTimeFormat('en', { timeZone: timezone });
      const time = new Cron(cron, { timezone }).nextRun(after);
      if (time) times[name] = time;
    } catch (cause) {
      throw new Error(`the schedule ${name}: ${(cause as Error).message}`, { cause });
    }
  }
  return times;
}
