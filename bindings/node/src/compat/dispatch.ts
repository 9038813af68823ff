// Carries out one request of the script.

import type { ErrorRecord, RequestKind } from '../../../../src/isolate/guest/compat/protocol.ts';
import { HostFunctionInterruptSignal, withContext } from './context.ts';
import { RunError, RunHostFunctionError, RunProtocolError } from './errors.ts';
import type { Limits } from './limits.ts';
import type { Table } from './names.ts';
import { textOf } from './texts.ts';
import type { HostFunctionContext, RunModuleLoader } from './types.ts';

/** What the application gave one attempt. */
export interface Host {
  functions: Table;
  syncFunctions: Table;
  loader: RunModuleLoader | undefined;
  limits: Limits;
}

export type Settlement =
  | { status: 'fulfilled'; valueJson: string }
  | { status: 'rejected'; error: ErrorRecord }
  | { status: 'interrupted'; payloadJson: string };

async function invoke(
  { functions, syncFunctions, loader }: Host,
  kind: RequestKind,
  name: string,
  args: unknown[],
): Promise<unknown> {
  if (kind === 'host' || kind === 'sync-host') {
    const found = (kind === 'host' ? functions : syncFunctions).functions.get(name);
    if (found === undefined) throw new RunHostFunctionError(`Unknown host function: ${name}`);
    return found(...args);
  }
  const [specifier, importer] = args.map(String) as [string, string];
  const text = await (kind === 'module-load'
    ? loader?.load(specifier)
    : loader?.normalize
      ? loader.normalize(specifier, importer)
      : specifier);
  if (typeof text !== 'string') throw new TypeError('A module loader must give a string.');
  return text;
}

/** Only a RunError shows its text to the script. */
function recordOf(error: unknown, kind: RequestKind): ErrorRecord {
  if (RunError.isInstance(error))
    return { name: String(error.name), message: String(error.message), code: String(error.code) };
  if (kind === 'module-load' || kind === 'module-normalize')
    return { name: 'Error', message: 'Host bridge request failed.' };
  return { name: 'Error', message: 'Host function failed.', code: 'RUN_HOST_FUNCTION_ERROR' };
}

/** Rejects only for what must end the attempt. */
export async function dispatch(
  host: Host,
  kind: RequestKind,
  args: unknown[],
  facts: Omit<HostFunctionContext, 'interrupt'>,
): Promise<Settlement> {
  const name = facts.hostFunctionName;
  const maxBytes = host.limits.maxHostFunctionOutputBytes;
  let signal: HostFunctionInterruptSignal;
  try {
    const value = await withContext(facts, () => invoke(host, kind, name, args));
    return {
      status: 'fulfilled',
      valueJson: textOf(value, `Host function "${name}" output`, maxBytes),
    };
  } catch (error) {
    if (!(error instanceof HostFunctionInterruptSignal))
      return { status: 'rejected', error: recordOf(error, kind) };
    signal = error;
  }
  if (kind !== 'host')
    throw new RunProtocolError('Synchronous host functions cannot interrupt a run.');
  try {
    return {
      status: 'interrupted',
      payloadJson: textOf(signal.payload, `Host function "${name}" interruption payload`, maxBytes),
    };
  } catch (error) {
    return { status: 'rejected', error: recordOf(error, kind) };
  }
}
