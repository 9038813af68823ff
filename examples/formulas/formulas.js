// A backend that prices orders by formulas that its customers wrote, where one might have used eval.

import { CompileError, hostFunction, Runtime } from 'runsdk';
import { z } from 'zod';

const formulas = {
  acme: 'ROUND(discounted(qty * price, 5), 2)',
  globex: 'qty * price - (qty >= 100 ? await rates.rebate("bulk") : 0)',
  initech: 'while (qty > 10) {}\nqty * price',
  hooli: 'qty * prcie',
};
const fields = ['qty', 'price'];
const helpers = 'const discounted = (amount, percent) => amount * (1 - percent / 100);';
const orders = [
  { qty: 10, price: 3 },
  { qty: 100, price: 3 },
];

const runtime = new Runtime({
  limits: { cpuMs: 200, calls: 10 },
  functions: {
    rates: {
      rebate: hostFunction({ effect: 'read', inputSchema: z.enum(['bulk']), run: () => 25 }),
    },
  },
});

for (const [customer, formula] of Object.entries(formulas)) {
  try {
    // When the customer saves it.
    const script = await runtime.compile(formula, { fields, helpers, scope: customer });
    // Whenever there are orders.
    const { values: totals, errors } = await script.mapValues(orders);
    for (const { index, error } of errors) totals[index] = error.code;
    console.log(`${customer}: ${totals.join(', ')}`);
  } catch (error) {
    if (!(error instanceof CompileError)) throw error;
    console.log(`${customer}: not saved. Column ${error.column}: ${error.message}`);
  }
}
await runtime.close();
