// Another run in the frozen stores. They hold it as it asks to apply its staged changes.
const response = await fetch(input + '/go');
await files.write('a.txt', (await files.read('a.txt')) + (await response.text()));
await Promise.all([files.write('b.bin', new Uint8Array([0, 255])), files.remove('c.txt')]);
await kv.set('kept', new Date(5), { ttlMs: 1e12 });
const refused = await kv.set('more', 1).catch((error) => error.code);
return [response.status, response.redirected, response.headers.get('x-a'), refused];
