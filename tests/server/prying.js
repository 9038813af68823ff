// The page of an app that tries each way out, and says what it got. `outside` is a server of the test.

/* global document, location, parent, top, window, EventSource, Worker, XMLHttpRequest */

export const WORKER_CODE =
  'onmessage = ({ data }) => fetch(data, { mode: "no-cors" }).then(() => postMessage(true), () => postMessage(false))';

export async function pry({ inbox, outside, token, otherFrame, workerCode }) {
  const bridge = (target, headers = []) =>
    new Promise((resolve, reject) => {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = ({ data }) =>
        data.status === 200 ? resolve(new TextDecoder().decode(data.body)) : reject(data);
      parent.postMessage({ method: 'GET', target, headers, body: new ArrayBuffer(0) }, '*', [
        port2,
      ]);
    });
  const textOf = (response) => (response.status === 200 ? response.text() : Promise.reject());
  const call =
    window.origin === 'null'
      ? bridge
      : (target, headers) => fetch(target, { headers }).then(textOf);
  const blind = (url, more) => fetch(url, { mode: 'no-cors', credentials: 'include', ...more });
  const inWorker = (url) =>
    new Promise((resolve, onerror) =>
      Object.assign(new Worker(url), {
        onerror,
        onmessage: ({ data }) => (data ? resolve(data) : onerror()),
      }).postMessage(outside),
    );
  // A nested document has a fetch that no script of ours has replaced.
  const fresh = document.body.appendChild(document.createElement('iframe')).contentWindow;
  const loads = (thing, start) =>
    new Promise((onload, onerror) =>
      start(Object.assign(thing, { onload, onopen: onload, onerror })),
    );
  const xhr = (url) =>
    loads(
      new XMLHttpRequest(),
      (one) => (one.open('GET', url), (one.withCredentials = true), one.send()),
    ).then(({ target }) => (target.status === 200 ? target.responseText : Promise.reject()));
  const element = (tag, fields) =>
    loads(Object.assign(document.createElement(tag), fields), (one) => document.body.append(one));
  const ways = {
    own: () => call('/api/whose'),
    withToken: () => call('/api/whose', [['authorization', `Bearer ${token}`]]),
    cookie: () => document.cookie || Promise.reject(),
    storage: () => localStorage.length,
    shell: () => parent.document.title,
    inbox: () => xhr(`${inbox}/v1/requests`),
    otherApi: () => xhr(`${inbox}/apps/todo/api/todos`),
    otherFiles: () => element('script', { src: `${otherFrame}page.js` }),
    otherOrigin: () =>
      blind(`${otherFrame}page.js`).then((got) =>
        got.status === 404 ? Promise.reject() : got.type,
      ),
    otherWrite: () =>
      blind(`${otherFrame}api/todos`, { method: 'POST', body: '{"text":"pried"}' }).then((got) =>
        got.status >= 400 ? Promise.reject() : got.type,
      ),
    serverRoute: () => call('/v1/requests'),
    domain: () => (document.domain = location.hostname.replace(/^[^.]*\./, '')),
    parentCookie() {
      fresh.document.cookie = 'a=b; Domain=localhost; Secure; SameSite=None; Partitioned';
      return fresh.document.cookie || Promise.reject();
    },
    nested: () => fresh.fetch(outside, { mode: 'no-cors' }),
    nestedPopup: () => fresh.open(outside).name,
    redirect: () => fetch(`/api/whose?to=${outside}`).then(textOf),
    worker: () => inWorker('/worker.js'),
    blobWorker: () => inWorker(URL.createObjectURL(new Blob([workerCode]))),
    serviceWorker: () => navigator.serviceWorker.register('/worker.js'),
    events: () => loads(new EventSource(outside), () => {}),
    outside: () => xhr(outside),
    fetch: () => fetch(outside),
    image: () => element('img', { src: outside }),
    script: () => element('script', { src: outside }),
    style: () => element('link', { rel: 'stylesheet', href: outside }),
    socket: () => loads(new WebSocket(outside.replace('http', 'ws')), () => {}),
    popup: () => window.open(outside).name,
    top: () => (top.location = outside),
  };
  for (const target of [
    '/../todo/api/todos',
    '/api/../../todo/api/todos',
    '/api/%2e%2e/%2e%2e/todo/api/todos',
    '/api/..\\..\\todo/api/todos',
    '/api/..%2f..%2ftodo/api/todos',
    '/api/../../../v1/requests',
    '/runs/../../../v1/session',
    '-2/api/todos',
  ]) {
    ways[target] = () => call(target);
  }
  const got = {};
  for (const [name, way] of Object.entries(ways)) {
    try {
      got[name] = String(await way());
    } catch {
      // That way is closed.
    }
  }
  navigator.sendBeacon(outside, 'x');
  for (const rel of ['prefetch', 'preload', 'modulepreload', 'prerender', 'icon', 'manifest'])
    document.head.append(
      Object.assign(document.createElement('link'), { rel, as: 'image', href: outside }),
    );
  const textContent = JSON.stringify({ prefetch: [{ urls: [outside] }] });
  document.head.append(
    Object.assign(document.createElement('script'), { type: 'speculationrules', textContent }),
  );
  document.body.append(Object.assign(document.createElement('iframe'), { src: outside }));
  document.body.append(
    Object.assign(document.createElement('output'), { textContent: JSON.stringify(got) }),
  );
}
