// OpenTelemetry spans, if its API is installed. They hold names, ids and codes, and no values.

import { createRequire } from 'node:module';

import type * as otel from '@opentelemetry/api';

/** Where version 1 of the API keeps what is registered with it. */
const REGISTRY = Symbol.for('opentelemetry.js.api.1');

let loaded: typeof otel | null | undefined;

/** Nothing while no tracer is registered, since even spans that do nothing take time. */
function findApi(): typeof otel | undefined {
  if ((globalThis as { [REGISTRY]?: { trace?: unknown } })[REGISTRY]?.trace === undefined)
    return undefined;
  try {
    if (loaded === undefined)
      loaded = createRequire(__filename)('@opentelemetry/api') as typeof otel;
  } catch {
    loaded = null;
  }
  return loaded ?? undefined;
}

/** Attributes that are undefined are left out. With `error.type`, the span has failed. */
type Attributes = Record<string, string | number | undefined>;

/** @internal */
export function traced<Result>(
  name: string,
  attributes: Attributes,
  action: () => Promise<Result>,
  ofResult: (result: Result) => Attributes,
  ofError: (error: unknown) => Attributes,
): Promise<Result> {
  const api = findApi();
  if (api === undefined) return action();
  return api.trace.getTracer('runsdk').startActiveSpan(name, { attributes }, async (span) => {
    let last: Attributes = {};
    try {
      const result = await action();
      last = ofResult(result);
      return result;
    } catch (error) {
      last = ofError(error);
      throw error;
    } finally {
      span.setAttributes(last);
      if (last['error.type'] !== undefined) span.setStatus({ code: api.SpanStatusCode.ERROR });
      span.end();
    }
  });
}
