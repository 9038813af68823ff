// The library's hold on the guest's tools.

import type { Tools } from './tools.ts';

export let tools: Tools;

export function lend(given: Tools): void {
  tools = given;
}
