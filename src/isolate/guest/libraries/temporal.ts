// `Temporal`. It reads the clock from `Date.now` and the time zone from `Intl`, which are the run's.

import { Temporal, toTemporalInstant } from 'temporal-polyfill/full/implementation';

export { Temporal };

export const toInstant = (date: Date): unknown => toTemporalInstant.call(date);

for (const kind of [
  'Duration',
  'Instant',
  'PlainDate',
  'PlainDateTime',
  'PlainMonthDay',
  'PlainTime',
  'PlainYearMonth',
  'ZonedDateTime',
] as const) {
  const { prototype } = Temporal[kind] as { prototype: { toString(): string } };
  kit.library('web').markUncloneable(Temporal[kind]);
  const method = (key: PropertyKey, value: unknown): unknown =>
    Object.defineProperty(prototype, key, { configurable: true, writable: true, value });

  method(Symbol.for('nodejs.util.inspect.custom'), function (this: typeof prototype) {
    return this === prototype ? this : `Temporal.${kind} ${prototype.toString.call(this)}`;
  });

  // The engine's own Intl.DateTimeFormat knows nothing of these classes, and so ends up here too.
  method('valueOf', function valueOf(): never {
    const compare = kind === 'PlainMonthDay' ? 'value.equals' : `Temporal.${kind}.compare`;
    throw new TypeError(
      `A Temporal.${kind} cannot be used as a number or a Date. To compare it, use ${compare}(). ` +
        'To format it, use value.toLocaleString(locale, options) in place of Intl.DateTimeFormat',
    );
  });
}

export function exercise(): void {
  const date = Temporal.PlainDate.from('2026-01-31').add({ months: 1 }).with({ day: 2 });
  const zoned = date.toZonedDateTime('Europe/Berlin').subtract({ hours: 1 });
  const span = zoned.until(Temporal.Now.zonedDateTimeISO('Europe/Berlin'), { largestUnit: 'day' });
  JSON.stringify([
    date.since(Temporal.Now.plainDateISO(), { largestUnit: 'year' }),
    [date.year, date.dayOfWeek, date.daysInMonth, Temporal.PlainDate.compare(date, date)],
    Temporal.ZonedDateTime.from(zoned.toString()).withTimeZone('UTC').toPlainDateTime(),
    Temporal.Instant.from(zoned.toInstant().toString()).epochMilliseconds,
    Temporal.Duration.from(span.toString()).round({ smallestUnit: 'minute' }).total('hour'),
    date.toLocaleString(),
  ]);
}
