// What an agent might write for "refund every order that was lost or damaged".

interface Order {
  id: string;
  amount: number;
  status: string;
}

function fields(line: string): string[] {
  return [...line.matchAll(/(?:^|,)(?:"((?:[^"]|"")*)"|([^,]*))/g)].map(
    ([, quoted, plain]) => quoted?.replaceAll('""', '"') ?? plain.trim(),
  );
}

const [header, ...rows] = (await files.read('orders.csv'))
  .split(/\r\n?|\n/)
  .filter(Boolean)
  .map(fields);

function cell(row: string[], name: string): string {
  if (!header.includes(name)) throw new Error(`orders.csv has no column "${name}"`);
  return row[header.indexOf(name)];
}

const owed = rows
  .map((row): Order => ({
    id: cell(row, 'order'),
    amount: Number(cell(row, 'amount')),
    status: cell(row, 'status'),
  }))
  .filter((order) => order.status === 'lost' || order.status === 'damaged');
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
