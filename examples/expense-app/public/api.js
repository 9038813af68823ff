/* global document */

export const money = (cents) =>
  (cents / 100).toLocaleString('en', { style: 'currency', currency: 'EUR' });

export function say(text) {
  document.querySelector('#message').textContent = text;
}

export async function api(method, path) {
  const response = await fetch(`/api/${path}`, { method });
  if (response.ok) return response.status === 204 ? undefined : response.json();
  const body = await response.json().catch(() => undefined);
  throw new Error(body?.error?.message ?? `Error ${response.status}`);
}
