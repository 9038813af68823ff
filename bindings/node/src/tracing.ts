// OpenTelemetry spans, if its API is installed. They hold names, ids and codes, and no values.

import { createRequire } from 'node:module';

import type * as otel from '@opentelemetry/api';

function load(): typeof otel | undefined {
  try {
    return createRequire(__filename)('@opentelemetry/api') as typeof otel;
  } catch {
    return undefined;
  }
}

const api = load();

/** Those that are undefined are left out. With `error.type`, the span has failed. */
type Attributes = Record<string, string | number | undefined>;

/** @internal */
export function traced<Result>(
  name: string,
  attributes: Attributes,
  action: () => Promise<Result>,
  ofResult: (result: Result) => Attributes,
  ofError: (error: unknown) => Attributes,
): Promise<Result> {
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
