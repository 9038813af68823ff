// The bundler puts this file in the place of `node:querystring` and `node:path`, which the legacy
// URL parser imports.

export const parse = (text: string): object =>
  kit.library('querystring').modules.querystring.parse(text);

export const stringify = (query: object): string =>
  kit.library('querystring').modules.querystring.stringify(query);

export default {
  sep: '/',
  get win32(): object {
    return kit.library('path').modules.path.win32;
  },
};
