/* global kv */

// Pages reach this module by the paths that start with /api/. Variables do not last from one
// request to the next, so keep data in `kv` (keys and values) or in `db` (SQLite).
// `runsdk app logs NAME` shows what this module throws or writes to the console.

const routes = {
  async 'GET /api/count'() {
    return Response.json({ count: (await kv.get('count')) ?? 0 });
  },

  async 'POST /api/count'() {
    // A get and then a set lose no click, even if several requests run at once.
    const count = ((await kv.get('count')) ?? 0) + 1;
    await kv.set('count', count);
    return Response.json({ count });
  },
};

export default {
  fetch(request) {
    const name = `${request.method} ${new URL(request.url).pathname}`;
    return routes[name]?.(request) ?? new Response(`There is no route ${name}`, { status: 404 });
  },
};
