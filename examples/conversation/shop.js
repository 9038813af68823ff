// The host functions. Each prints a line when it runs, so a repeated call would show.

import { hostFunction } from 'runsdk';
import { z } from 'zod';

const ORDERS = [
  { id: 'A-1', total: 40, late: true, customer: { name: 'Ada' } },
  { id: 'A-2', total: 25, late: false, customer: { name: 'Bo' } },
  { id: 'A-3', total: 60, late: true, customer: { name: 'Cy' } },
  { id: 'A-4', total: 300, late: true, customer: null },
];

const payment = (kind, approval) =>
  hostFunction({
    description: `Pays a ${kind} for an order.`,
    inputSchema: z.object({ order: z.string(), amount: z.number(), note: z.string().optional() }),
    outputSchema: z.object({ paid: z.number() }),
    approval,
    run({ order, amount }) {
      console.log(`  shop: ${kind} of ${amount} for ${order}`);
      return { paid: amount };
    },
  });

export const shop = {
  orders: hostFunction({
    description: "Lists the orders. A guest's order has no customer.",
    effect: 'read',
    run() {
      console.log('  shop: listed the orders');
      return ORDERS;
    },
  }),
  credit: payment('credit', false),
  refund: payment('refund', true),
};
