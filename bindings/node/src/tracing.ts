// OpenTelemetry spans, if a tracer is registered. They hold names, ids and codes, and no values.

import type * as otel from '@opentelemetry/api';

/**
 * Where version 1 of the API keeps what is registered with it. The API itself is not loaded, since
 * it may exist only inside the application's bundle.
 */
const REGISTRY = Symbol.for('opentelemetry.js.api.1');

/** SpanStatusCode.ERROR. */
const ERROR = 2;

/** Nothing while no tracer is registered, since even spans that do nothing take time. */
function findProvider(): otel.TracerProvider | undefined {
  return (globalThis as { [REGISTRY]?: { trace?: otel.TracerProvider } })[REGISTRY]?.trace;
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
  const provider = findProvider();
  if (provider === undefined) return action();
  return provider.getTracer('runsdk').startActiveSpan(name, { attributes }, async (span) => {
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
      if (last['error.type'] !== undefined) span.setStatus({ code: ERROR });
      span.end();
    }
  });
}
