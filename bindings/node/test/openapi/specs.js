// Small specs for tests.

/** `operations` has keys such as 'get /pets'. */
export function specOf(operations, rest = {}) {
  const paths = {};
  for (const [key, operation] of Object.entries(operations)) {
    const [method, path] = key.split(' ');
    (paths[path] ??= {})[method] = operation;
  }
  return { openapi: '3.1.0', paths, ...rest };
}

export const parameter = (place, name, more = {}) => ({ in: place, name, ...more });

export const taking = (type, schema, encoding) => ({
  requestBody: { content: { [type]: { schema, encoding } } },
});

export const giving = (type, schema) => ({
  responses: { 200: { content: { [type]: { schema } } } },
});

export const object = (properties, more = {}) => ({ type: 'object', properties, ...more });
