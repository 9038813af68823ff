// An app that is written as for any web server. Its first page reports what it could load.

/* global document, window, XMLHttpRequest, Worker */

import { serverOf } from './support.js';

// One red pixel.
const PHOTO =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==';

async function load() {
  const { answer } = await import('/js/answer.js');
  const xhr = new XMLHttpRequest();
  xhr.open('POST', '/api/echo');
  await new Promise((resolve) => ((xhr.onload = resolve), xhr.send('by xhr')));
  const worker = new Worker(window.URL.createObjectURL(new Blob(['postMessage("by worker")'])));
  const worked = new Promise((resolve) => (worker.onmessage = ({ data }) => resolve(data)));
  const image = document.querySelector('img');
  if (!image.naturalWidth) await new Promise((resolve) => (image.onload = resolve));
  document.querySelector('#loaded').textContent = JSON.stringify({
    module: answer,
    evaluated: new Function('return 6 * 7')(),
    data: await (await fetch('data.json')).json(),
    xhr: xhr.responseText,
    worker: await worked,
    redirected: await (await fetch('/api/moved/here', { method: 'POST', body: 'again' })).text(),
    missing: (await fetch('/nothing.json')).status,
    photo: image.naturalWidth,
    color: globalThis.getComputedStyle(document.querySelector('h1')).color,
  });
}

export const LOADED = {
  module: 42,
  evaluated: 42,
  data: { from: 'a file' },
  xhr: 'by xhr',
  worker: 'by worker',
  redirected: 'again',
  missing: 404,
  photo: 1,
  color: 'rgb(0, 100, 0)',
};

export const ORDINARY = {
  'server.js': serverOf(`
    const { pathname } = new URL(request.url);
    const to = (location, status) => new Response(null, { status, headers: { location } });
    const typed = (body, type, more) => new Response(body, { headers: { 'content-type': type, ...more } });
    if (pathname === '/api/echo') return new Response(await request.text());
    if (pathname === '/api/moved/here') return to('../echo', 307);
    if (pathname === '/api/photo')
      return typed(Uint8Array.from(atob('${PHOTO}'), (one) => one.charCodeAt(0)), 'image/png');
    if (pathname === '/api/export.csv')
      return typed('a,b\\n', 'text/csv', { 'content-disposition': 'attachment; filename="all.csv"' });
    if (pathname === '/api/report')
      return typed('<!doctype html><h1>Report of ' + (await kv.get('note')) + '</h1>', 'text/html');
    const form = await request.formData();
    if (pathname === '/api/note') {
      await kv.set('note', form.get('note'));
      return Response.redirect(new URL('/more/?saved=1', request.url), 303);
    }
    await kv.set('note', await form.get('file').text());
    return Response.redirect('/api/report', 303);`),
  'public/style.css': 'h1 { color: rgb(0, 100, 0) }',
  'public/data.json': '{"from": "a file"}',
  'public/js/answer.js': 'export { answer } from "./deep.js";',
  'public/js/deep.js': 'export const answer = 42;',
  'public/index.html': `<!doctype html><title>Home</title><link rel="stylesheet" href="/style.css">
    <script>var name = 'a global'; localStorage.visits = Number(localStorage.getItem('visits')) + 1;</script>
    <script>const [URL, Request, Response, Headers, Element, Event, parent, performance] = []</script>
    <h1>Home</h1><p id="visits"></p><pre id="loaded"></pre><p id="said"></p><img src="/api/photo" alt="">
    <form method="post" action="/api/note"><input name="note" aria-label="Note" autofocus><button>Save</button></form>
    <form method="post" action="/api/upload" enctype="multipart/form-data">
      <input type="file" name="file" aria-label="File"><button>Upload</button></form>
    <button onclick="alert('Hello'); said.textContent = [confirm('Sure?'), prompt('Name?')]">Ask</button>
    <button onclick="navigator.clipboard.writeText('copied').then(() => said.textContent = 'Copied')">Copy</button>
    <button onclick="Object.assign(document.createElement('a'),
      { href: window.URL.createObjectURL(new Blob(['made here'])), download: 'blob.txt' }).click()">Blob</button>
    <a href="/api/export.csv">Export</a> <a href="/api/export.csv" download>Download</a>
    <a href="/more" target="_blank">More</a> <a href="/gone.html">Gone</a>
    <a href="http://127.0.0.1:1/docs">Outside</a>
    <script>visits.textContent = 'Visit ' + localStorage.visits;</script>
    <script type="module">(${load})().catch((error) => loaded.textContent = error)</script>`,
  'public/more/index.html': `<!doctype html><title>More</title><h1>More</h1><a href="../">Home</a>
    <script>document.write('<p>After visit ' + localStorage.visits + location.search)</script>`,
};
