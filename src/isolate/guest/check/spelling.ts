// Tells a slip of the pen from another name. A slip is reported where a mere likeness would not be.

/** customer_id and customerId are the same name to a reader. */
const folded = (name: string): string => name.toLowerCase().replace(/[-_]/g, '');

/** Whether the two differ only in style, or by one letter that was added, moved or changed. */
export function isSlip(written: string, meant: string): boolean {
  const [a, b] = [folded(written), folded(meant)];
  if (a === b) return true;
  const shorter = Math.min(a.length, b.length);
  if (Math.abs(a.length - b.length) > 1 || shorter < 3) return false;
  let start = 0;
  while (start < shorter && a[start] === b[start]) start++;
  let end = 0;
  while (end < shorter - start && a.at(-1 - end) === b.at(-1 - end)) end++;
  const [x, y] = [a.slice(start, a.length - end), b.slice(start, b.length - end)];
  // `line1` and `line2` are different things, and so are short words such as `date` and `data`.
  if (/\d/.test(x + y)) return false;
  if (x.length === 2 && y.length === 2) return x[0] === y[1] && x[1] === y[0];
  return x.length + y.length === 1 || (x.length === 1 && y.length === 1 && shorter >= 5);
}

export function slipOf(written: string, names: readonly string[]): string | undefined {
  return names.find((name) => name !== written && isSlip(written, name));
}

/** A name that holds the written one or is held by it, as `totalCents` holds `total`. */
export function relativeOf(written: string, names: readonly string[]): string | undefined {
  const a = folded(written);
  return names.find((name) => {
    const b = folded(name);
    return Math.min(a.length, b.length) >= 3 && (a.includes(b) || b.includes(a));
  });
}

/** A name that the written one shortens by leaving letters out, as `amt` shortens `amount`. */
export function longFormOf(written: string, names: readonly string[]): string | undefined {
  const short = folded(written);
  return names.find((name) => {
    const long = folded(name);
    let matched = 0;
    for (const letter of long) if (letter === short[matched]) matched++;
    return short.length >= 3 && matched === short.length && long[0] === short[0];
  });
}
