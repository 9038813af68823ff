import { inTurn, may, type Request, send, type Visit } from '../api.ts';
import { Cards } from '../cards.ts';
import { type Child, fill, h } from '../dom.ts';
import { button, count } from '../widgets.ts';

const PAGE = 25;
const MOST = 1000;
const KEYS = {
  'j k': 'move',
  a: 'approve',
  d: 'deny',
  e: 'edit',
  g: 'grant',
  x: 'select',
  o: 'open the run',
};

export async function requestsPage(visit: Visit): Promise<Child> {
  let limit = PAGE;
  const title = h('h1');
  const end = h('div', 'end');
  const refresh = inTurn(async () => {
    const response = await send('GET', `requests?limit=${limit}`);
    const requests = (await response.json()) as Request[];
    const total = Math.max(Number(response.headers.get('x-total-count')), requests.length);
    cards.show(requests);
    fill(
      title,
      total ? `${count(total, 'request')} ${total === 1 ? 'waits' : 'wait'}` : 'Nothing waits',
    );
    fill(
      end,
      total === 0 && h('p', 'empty', 'When a script needs a decision, it shows up here.'),
      total > limit && limit < MOST && button('Show more', () => ((limit += PAGE), refresh())),
      total > 0 &&
        may(visit.session, 'approver') &&
        h(
          'p',
          'keys',
          Object.entries(KEYS).map(([key, what]) => h('span', {}, h('kbd', {}, key), ` ${what}`)),
        ),
    );
  });
  const cards = new Cards(visit.session, refresh);
  visit.onPending(refresh);
  await refresh();
  return [title, cards.view, end];
}
