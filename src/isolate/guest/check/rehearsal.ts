// A check that is made only for what it makes V8 compile and TypeScript bind.

import type { Rehearsal } from '../profiles.ts';
import type { Described, Request } from './job.ts';

const ORDER = {
  type: 'object',
  properties: {
    id: { type: 'string' },
    total: { type: 'number' },
    state: { enum: ['open', 'paid'] },
    tags: { type: 'array', items: { type: 'string' } },
    next: { anyOf: [{ $ref: '#' }, { type: 'null' }] },
  },
  required: ['id'],
  additionalProperties: false,
};

const described = (name: string, result: unknown): Described => ({
  name,
  parameterNames: ['order'],
  parameters: { prefixItems: [ORDER], minItems: 1 },
  result,
  synchronous: false,
  isFetch: false,
  dropsKeys: false,
});

const request: Request = {
  described: [
    described('shop.get', ORDER),
    described('shop.list', { type: 'array', items: ORDER }),
  ],
  globals: [],
  inSession: true,
  variables: [['earlier', '{ id: string; rows: (number | null)[] }[]']],
  hasUnlistedVariables: false,
  hasLoader: false,
};

const source = `const orders: Order[] = await shop.list({ id: input.id, state: 'opn', tags: ['a'] });
const open = orders.filter((order) => order.state === 'open' && !order.note).sort((a, b) => b.total - a.total);
const details = await Promise.all(open.slice(0, 3).map(async ({ id }) => ({ ...(await shop.get({ id })), at: new Date() })));
const byId = new Map(details.map((one) => [one.id, one])), seen = [], sums = {};
let page = shop.get({ idd: 1 }), count = 0;
for (const [id, { total, tags = [] }] of byId) {
  try { seen.push(await shop.gett(id)); } catch (error) { console.log(\`\${id}: \${error.message} \${page.id}\`); continue; }
  sums[id] = (sums[id] ?? 0) + total;
  if (typeof tags[0] === 'string' || Array.isArray(tags)) count += tags.join().trim().length;
}
class Sum { value = 0; add(n) { this.value += n; return this; } }
function format(n, digits = 2) { return n > 0 ? n.toFixed(digits) : JSON.stringify(Object.entries(sums)); }
while (count < 3) count++;
await new Promise((done) => setTimeout(done, Math.max(count, 1))).then(() => earlier[0].rowz).catch(() => null);
({ sum: format(orders.reduce((sum, order) => sum + order.totl, 0)), first: open.find(Boolean)?.id, ordrs, all: new Sum().add(1) })`;

export const REHEARSAL: Rehearsal = {
  source,
  input: request,
  functions: request.described.map(({ name }) => name).sort(),
};
