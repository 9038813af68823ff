// Holds what goes to and comes from /v1 to the OpenAPI file.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';

import { Validator } from '@cfworker/json-schema';

// The file lets an object have more fields. Here, each must be described.
export const spec = JSON.parse(
  readFileSync(new URL('../../src/server/openapi.json', import.meta.url), 'utf8'),
  (_, value) =>
    value?.type === 'object' && value.properties
      ? { ...value, additionalProperties: false }
      : value,
);

export function assertFits(schema, value) {
  const whole = structuredClone({
    ...(typeof schema === 'string' ? spec.components.schemas[schema] : schema),
    components: spec.components,
  });
  const { errors } = new Validator(whole, '2020-12').validate(value);
  assert.deepEqual(
    errors.slice(-2),
    [],
    `${JSON.stringify(errors.slice(-2))} in ${JSON.stringify(value)}`,
  );
}

/** The ids of the operations that have been seen to succeed. */
export const succeeded = new Set();

export function checkExchange({ method, path, sent, status, type, body }) {
  const { pathname, searchParams } = new URL(path, 'http://server');
  const pattern = Object.keys(spec.paths).find((one) =>
    new RegExp(`^${one.replace(/{\w+}/g, '[^/]+')}$`).test(pathname),
  );
  const operation = spec.paths[pattern]?.[method.toLowerCase()];
  const response = operation?.responses[status];
  if (!response) {
    assert.ok(status >= 400, `${method} ${path} has no ${status} in the file`);
    return assertFits('Problem', body);
  }
  succeeded.add(operation.operationId);
  const names = (operation.parameters ?? []).map((one) => one.name ?? one.$ref.split('/').at(-1));
  for (const name of searchParams.keys()) assert.ok(names.includes(name), name);
  if (sent !== undefined && typeof sent !== 'string')
    assertFits(
      operation.requestBody.content['application/json'].schema,
      JSON.parse(JSON.stringify(sent)),
    );
  if (response.content) assertFits(response.content[type.split(';')[0]].schema, body);
}
