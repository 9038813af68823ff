/* global document */

export const money = (cents) =>
  (cents / 100).toLocaleString('en', { style: 'currency', currency: 'EUR' });

export function say(text) {
  document.querySelector('#message').textContent = text;
}

export async function api(method, path) {
  const response = await fetch(`/api/${path}`, { method });
  const body = await response.json().catch(() => undefined);
  if (!response.ok) throw new Error(body?.error?.message ?? `Error ${response.status}`);
  return body;
}
