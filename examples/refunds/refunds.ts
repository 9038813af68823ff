// What an agent might write for "refund every order that was lost or damaged".

interface Order {
  id: string;
  amount: number;
  status: string;
}

function parseCsv(text: string): string[][] {
  const rows: string[][] = [[]];
  for (const [, quoted, plain, end] of text.matchAll(
    /(?:"((?:[^"]|"")*)"|([^,\r\n]*))(,|\r\n?|\n|$)/g,
  )) {
    rows[rows.length - 1].push((quoted?.replaceAll('""', '"') ?? plain).trim());
    if (end !== ',') rows.push([]);
  }
  return rows.filter((row) => row.some(Boolean));
}

const [header = [], ...rows] = parseCsv(await files.read('orders.csv'));

// Every row is checked before any money moves.
function cell(row: string[], name: string, valid: RegExp): string {
  const column = header.findIndex((title) => title.toLowerCase() === name);
  if (column < 0) throw new Error(`orders.csv has no column "${name}" in its first row: ${header}`);
  if (!valid.test(row[column] ?? '')) throw new Error(`orders.csv has a bad ${name} in: ${row}`);
  return row[column];
}

const owed = rows
  .map((row): Order => ({
    id: cell(row, 'order', /./),
    amount: Number(cell(row, 'amount', /^\d+(\.\d\d?)?$/)),
    status: cell(row, 'status', /^(delivered|lost|damaged)$/i).toLowerCase(),
  }))
  .filter((order) => order.status !== 'delivered');
console.log(`${owed.length} of ${rows.length} orders are owed a refund`);

const results = await Promise.allSettled(
  owed.map((order) => payments.refund(order.id, order.amount)),
);

return {
  refunded: owed.filter((_, i) => results[i].status === 'fulfilled').map((order) => order.id),
  refused: results.flatMap((result) =>
    result.status === 'rejected' ? [result.reason.message] : [],
  ),
};
