// The page of an app that tries each way out, and says what it got. `outside` is a server of the test.

/* global document, parent, top, window, XMLHttpRequest */

export async function pry({ inbox, outside, token, otherFrame }) {
  const bridge = (target, headers = []) =>
    new Promise((resolve, reject) => {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = ({ data }) =>
        data.status === 200 ? resolve(new TextDecoder().decode(data.body)) : reject(data);
      parent.postMessage({ method: 'GET', target, headers, body: new ArrayBuffer(0) }, '*', [
        port2,
      ]);
    });
  const loads = (thing, start) =>
    new Promise((onload, onerror) =>
      start(Object.assign(thing, { onload, onopen: onload, onerror })),
    );
  const xhr = (url) =>
    loads(
      new XMLHttpRequest(),
      (one) => (one.open('GET', url), (one.withCredentials = true), one.send()),
    );
  const element = (tag, fields) =>
    loads(Object.assign(document.createElement(tag), fields), (one) => document.body.append(one));
  const ways = {
    own: () => bridge('/api/whose'),
    withToken: () => bridge('/api/whose', [['authorization', `Bearer ${token}`]]),
    cookie: () => document.cookie,
    storage: () => localStorage.length,
    shell: () => parent.document.title,
    inbox: () => xhr(`${inbox}/v1/requests`),
    otherApi: () => xhr(`${inbox}/apps/todo/api/todos`),
    otherFiles: () => element('script', { src: `${otherFrame}page.js` }),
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
    ways[target] = () => bridge(target);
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
  document.body.append(Object.assign(document.createElement('iframe'), { src: outside }));
  document.body.append(
    Object.assign(document.createElement('output'), { textContent: JSON.stringify(got) }),
  );
}
