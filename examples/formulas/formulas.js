// A backend that prices orders by formulas that its customers wrote, where one might have used eval.

import { hostFunction, Runtime } from 'runsdk';
import { z } from 'zod';

const formulas = {
  acme: 'return qty * price * 0.95;',
  globex: 'return qty * price - (qty >= 100 ? await rates.rebate("bulk") : 0);',
  initech: 'while (true) {}',
};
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
  const outcomes = await Promise.all(
    orders.map((order) => runtime.run(formula, { globals: order, scope: customer })),
  );
  const totals = outcomes.map((outcome) =>
    outcome.status === 'completed' ? outcome.value : outcome.error.code,
  );
  console.log(`${customer}: ${totals.join(', ')}`);
}
await runtime.close();
