// A page may declare these names for itself, as in `const URL = '/api/todos'` or `class Set {}`. That
// hides the browser's own from every script, so code that runs in a page imports them from here.

export const {
  alert,
  Element,
  Event,
  Headers,
  history,
  Map,
  origin,
  parent,
  performance,
  Request,
  Response,
  Set,
  URL,
} = window;
