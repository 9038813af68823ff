/* global kv */

// Pages reach this by fetching what starts with /api/. `kv` is this app's own storage.
export default {
  async fetch(request) {
    if (new URL(request.url).pathname !== '/api/count') return new Response(null, { status: 404 });
    let count = (await kv.get('count')) ?? 0;
    if (request.method === 'POST') await kv.set('count', ++count);
    return Response.json({ count });
  },
};
