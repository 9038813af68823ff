/* global kv */

// A list of things to do. Each copy of this app has a `kv` of its own.

async function list() {
  const keys = await kv.list('todo/');
  const todos = await Promise.all(keys.map((key) => kv.get(key)));
  return todos.filter(Boolean).sort((a, b) => a.added - b.added);
}

export default {
  async fetch(request) {
    const [, , what, id] = new URL(request.url).pathname.split('/');
    if (what !== 'todos') return new Response('There is no such path.', { status: 404 });
    if (request.method === 'POST') {
      const { text } = await request.json();
      const todo = { id: crypto.randomUUID(), text: String(text), added: Date.now() };
      await kv.set(`todo/${todo.id}`, todo);
    }
    if (request.method === 'DELETE') await kv.delete(`todo/${id}`);
    return Response.json(await list());
  },
};
