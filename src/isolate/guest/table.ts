// console.table, laid out as Node does it.

import { inspect, widthOf } from './inspect.ts';

type Column = [heading: string, cells: (string | undefined)[]];

const isObject = (value: unknown): value is Record<string, unknown> => Object(value) === value;

function cellText(value: unknown): string {
  const crowded =
    typeof value === 'object' &&
    value !== null &&
    !Array.isArray(value) &&
    Object.keys(value).length > 2;
  return inspect(value, { depth: crowded ? -1 : 0, maxArrayLength: 3, breakLength: Infinity });
}

function columnsOfRows(data: Record<string, unknown>, wanted: string[] | undefined): Column[] {
  const index = Object.keys(data);
  const named = Object.create(null) as Record<string, Column[1] | undefined>;
  const plain: Column[1] = [];
  index.forEach((key, row) => {
    const item = data[key];
    if (!isObject(item) && wanted === undefined) plain[row] = cellText(item);
    for (const name of wanted ?? (isObject(item) ? Object.keys(item) : [])) {
      (named[name] ??= [])[row] =
        isObject(item) && Object.hasOwn(item, name) ? cellText(item[name]) : '';
    }
  });
  const columns: Column[] = [['(index)', index], ...(Object.entries(named) as Column[])];
  return plain.length > 0 ? [...columns, ['Values', plain]] : columns;
}

function columnsOf(data: Record<string, unknown>, wanted: string[] | undefined): Column[] {
  if (!(data instanceof Map || data instanceof Set)) return columnsOfRows(data, wanted);
  const values = Array.from<unknown, string>(data.values(), cellText);
  const keys: Column[] = data instanceof Map ? [['Key', Array.from(data.keys(), cellText)]] : [];
  return [['(iteration index)', values.map((_, row) => String(row))], ...keys, ['Values', values]];
}

/** Nothing for data that has no rows. */
export function tableOf(data: unknown, wanted: string[] | undefined): string | undefined {
  if (wanted !== undefined && !Array.isArray(wanted))
    throw new TypeError('The columns must be an array');
  if (typeof data !== 'object' || !isObject(data)) return undefined;
  const columns = columnsOf(data, wanted);
  const widths = columns.map(([heading, cells]) =>
    cells.reduce((most, cell) => Math.max(most, widthOf(cell ?? '')), widthOf(heading)),
  );
  const rule = (left: string, cross: string, right: string): string =>
    left + widths.map((width) => '─'.repeat(width + 2)).join(cross) + right;
  const line = (cellOf: (column: Column) => string): string => {
    const cells = columns
      .map(cellOf)
      .map((cell, i) => cell + ' '.repeat((widths[i] as number) - widthOf(cell)));
    return `│ ${cells.join(' │ ')} │`;
  };
  return [
    rule('┌', '┬', '┐'),
    line(([heading]) => heading),
    rule('├', '┼', '┤'),
    ...(columns[0] as Column)[1].map((_, row) => line(([, cells]) => cells[row] ?? '')),
    rule('└', '┴', '┘'),
  ].join('\n');
}
