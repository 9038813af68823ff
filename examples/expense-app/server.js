/* global db */

// app.json names the bank too, since an app can reach no other address.
const BANK = 'http://127.0.0.1:8790/';
const CATEGORIES = ['Food', 'Travel', 'Office', 'Other'];
const PHOTO_TYPES = ['image/jpeg', 'image/png', 'image/webp'];

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS expenses (
    id TEXT PRIMARY KEY,
    day TEXT NOT NULL,
    payee TEXT NOT NULL,
    category TEXT NOT NULL,
    cents INTEGER NOT NULL,
    payment TEXT
  );
  CREATE TABLE IF NOT EXISTS receipts (
    expense TEXT PRIMARY KEY REFERENCES expenses ON DELETE CASCADE,
    type TEXT NOT NULL,
    photo BLOB NOT NULL
  )`;

const refuse = (status, message) => Response.json({ error: { message } }, { status });
const seeOther = (location) => new Response(null, { status: 303, headers: { location } });

const allExpenses = () =>
  db.query(`SELECT *, id IN (SELECT expense FROM receipts) AS hasReceipt
            FROM expenses ORDER BY day, rowid`);

async function add(request) {
  const form = await request.formData();
  const [day, payee, category] = ['day', 'payee', 'category'].map((name) =>
    String(form.get(name) ?? '').trim(),
  );
  const cents = Math.round(Number(form.get('amount')) * 100);
  const photo = form.get('receipt');
  const isAmount = Number.isSafeInteger(cents) && cents > 0;
  if (!/^\d{4}-\d\d-\d\d$/.test(day) || !payee || !CATEGORIES.includes(category) || !isAmount)
    return new Response('Give a date, a payee, a category and an amount.', { status: 400 });
  if (photo?.size && !PHOTO_TYPES.includes(photo.type))
    return new Response('A receipt is a JPEG, PNG or WebP photo.', { status: 400 });

  const id = crypto.randomUUID();
  const changes = [
    ['INSERT INTO expenses VALUES (?, ?, ?, ?, ?, NULL)', [id, day, payee, category, cents]],
  ];
  if (photo?.size) changes.push(['INSERT INTO receipts VALUES (?, ?, ?)', [id, photo.type, photo]]);
  await db.batch(changes);
  return seeOther('/');
}

async function receipt(id) {
  const found = await db.get('SELECT type, photo FROM receipts WHERE expense = ?', [id]);
  if (!found) return refuse(404, 'There is no such receipt.');
  return new Response(found.photo, { headers: { 'content-type': found.type } });
}

async function pay(id) {
  const expense = await db.get('SELECT * FROM expenses WHERE id = ?', [id]);
  if (!expense) return refuse(404, 'There is no such expense.');
  if (expense.payment) return refuse(409, 'This expense has been paid.');
  // The bank pays each reference once, even if two tabs ask for the same payment.
  const response = await fetch(`${BANK}payments`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ to: expense.payee, amount: expense.cents / 100, reference: id }),
  });
  if (!response.ok) return refuse(502, `The bank answered with ${response.status}.`);
  const { payment } = await response.json();
  await db.run('UPDATE expenses SET payment = ? WHERE id = ?', [payment, id]);
  return Response.json({ payment });
}

// A spreadsheet would run a cell that starts like a formula, so an apostrophe keeps it text.
const cell = (text) => `"${text.replace(/^(?=\s*[=+\-@])/, "'").replaceAll('"', '""')}"`;

async function exportCsv() {
  const rows = (await allExpenses()).map(({ day, payee, category, cents, payment }) =>
    [day, cell(payee), category, (cents / 100).toFixed(2), cell(payment ?? '')].join(),
  );
  // Without the byte order mark, Excel would not read the file as UTF-8.
  return new Response(['\uFEFFDate,Payee,Category,Amount,Payment', ...rows, ''].join('\r\n'), {
    headers: {
      'content-type': 'text/csv; charset=utf-8',
      'content-disposition': 'attachment; filename="expenses.csv"',
    },
  });
}

export default {
  async fetch(request) {
    await db.exec(SCHEMA);
    const { pathname } = new URL(request.url);
    const id = /^\/api\/expenses\/([^/]+)/.exec(pathname)?.[1];
    switch (
      `${request.method} ${id ? pathname.replace(`expenses/${id}`, 'expenses/ID') : pathname}`
    ) {
      case 'GET /api/expenses':
        return Response.json(await allExpenses());
      case 'POST /api/expenses':
        return add(request);
      case 'DELETE /api/expenses/ID':
        await db.run('DELETE FROM expenses WHERE id = ?', [id]);
        return new Response(null, { status: 204 });
      case 'GET /api/expenses/ID/receipt':
        return receipt(id);
      case 'POST /api/expenses/ID/payment':
        return pay(id);
      case 'GET /api/totals':
        return Response.json(
          await db.query(`SELECT category, sum(cents) AS cents FROM expenses
                          GROUP BY category ORDER BY 2 DESC`),
        );
      case 'GET /api/export.csv':
        return exportCsv();
      default:
        return refuse(404, 'There is no such route.');
    }
  },
};
