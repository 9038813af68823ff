// Finds and loads runsdk.node, also when a bundler has moved this code away from it.

import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

import { RunsdkError } from './errors.ts';

/** The build defines it. */
declare const RUNSDK_VERSION: string;

/** The values of `e_machine` in an ELF header, by Node's names for them. */
const MACHINES: Record<string, number | undefined> = { x64: 62, arm64: 183 };

const ADVICE =
  'If the application is bundled, leave runsdk out of the bundle and deploy node_modules/runsdk ' +
  "with it. In Next.js, set serverExternalPackages: ['runsdk']. In esbuild, pass " +
  "--external:runsdk. Or set RUNSDK_PACKAGE_DIR to the folder of runsdk's package.json";

interface NativePart {
  /** It has the version. */
  manifest: string;
  addon: string;
  /** The folder of the libraries and programs. */
  rest: string;
}

function unsupported(why: string, cause?: unknown): Error {
  const needs = 'a runtime needs Linux on x86-64 or arm64, with glibc 2.28 or later';
  return new RunsdkError('UNSUPPORTED_SYSTEM', `${needs}; ${why}`, { cause });
}

function missing(why: string, cause?: unknown): Error {
  return new RunsdkError('NATIVE_PART_MISSING', `${why}. ${ADVICE}.`, { cause });
}

function besideThisFile(running: string | undefined): NativePart | undefined {
  if (typeof __dirname !== 'string') return undefined;
  // A bundler may have put in a folder of the build machine, which anyone could own on this one.
  const isHere =
    running === undefined
      ? new Error().stack?.includes(__dirname + '/')
      : dirname(running) === __dirname;
  if (isHere !== true) return undefined;
  // File tracers, such as that of Next.js, ship the paths that they find spelt in this way.
  const part = {
    manifest: __dirname + '/package.json',
    addon: __dirname + '/runsdk.node',
    rest: __dirname + '/native',
  };
  return existsSync(part.addon) ? part : undefined;
}

/** Asks the stack, since a bundle may have no `__filename`, or one that the bundler made up. */
function runningFile(): string | undefined {
  const { prepareStackTrace, stackTraceLimit } = Error;
  try {
    Error.stackTraceLimit = 1;
    Error.prepareStackTrace = (_, frames) => frames[0]?.getFileName();
    const name = new Error().stack;
    return name?.startsWith('file:') ? fileURLToPath(name) : name;
  } catch {
    return undefined;
  } finally {
    // This does not throw if Error is frozen.
    Reflect.set(Error, 'prepareStackTrace', prepareStackTrace);
    Reflect.set(Error, 'stackTraceLimit', stackTraceLimit);
  }
}

function inPackage(folder: string): NativePart {
  const path = (name: string): string => [folder, 'dist', 'node', name].join('/');
  return { manifest: path('package.json'), addon: path('runsdk.node'), rest: path('native') };
}

/** In a folder such as /tmp, any user could have made `node_modules`. */
const isShared = (folder: string): boolean => (statSync(folder).mode & 0o1002) === 0o1002;

/** With `--eval` or `--print` there is no script, and the first argument may be anyone's file. */
const mainScript = (): string | undefined =>
  process.execArgv.some((flag) => /^(-p?e$|-p$|--eval|--print)/.test(flag))
    ? undefined
    : process.argv[1];

function installedAbove(file: string | undefined): NativePart | undefined {
  if (file === undefined || !isAbsolute(file)) return undefined;
  let folder: string;
  try {
    folder = realpathSync(file);
  } catch {
    // The file may exist only inside an executable.
    return undefined;
  }
  while (folder !== dirname(folder)) {
    folder = dirname(folder);
    const candidate = join(folder, 'node_modules', 'runsdk');
    if (existsSync(candidate) && !isShared(folder)) return inPackage(candidate);
  }
  return undefined;
}

/** The working directory is not searched, since a stranger may have written what is in it. */
function findNativePart(): NativePart {
  const [named, running] = [process.env.RUNSDK_PACKAGE_DIR, runningFile()];
  const part = named
    ? inPackage(resolve(named))
    : (besideThisFile(running) ?? installedAbove(running) ?? installedAbove(mainScript()));
  if (part === undefined) throw missing('cannot find the native part of runsdk');
  const lacking = [part.addon, part.rest, part.manifest].find((path) => !existsSync(path));
  const cause = named
    ? 'so RUNSDK_PACKAGE_DIR names no whole package'
    : 'so the package is incomplete';
  if (lacking !== undefined) throw missing(`there is no ${lacking}, ${cause}`);
  const { version } = JSON.parse(readFileSync(part.manifest, 'utf8')) as { version?: string };
  if (version !== RUNSDK_VERSION)
    throw missing(`this code is of runsdk ${RUNSDK_VERSION}, but ${part.addon} is of ${version}`);
  return part;
}

function whyNotLoaded(addon: string, error: Error): Error {
  // Deno's own error names the permission that is lacking.
  if (error.name === 'NotCapable') return error;
  const header = readFileSync(addon);
  const machine = header.length >= 20 ? header.readUInt16LE(18) : undefined;
  const builtFor = Object.keys(MACHINES).find((arch) => MACHINES[arch] === machine);
  if (builtFor !== undefined && builtFor !== process.arch)
    return unsupported(`this is ${process.arch}, but the package is for ${builtFor}`, error);
  // The first is how glibc says that it is too old, and the others are musl's words.
  if (/GLIBC_|Error relocating|Error loading shared library/.test(error.message))
    return unsupported(
      `this system has an older glibc or, as Alpine, none: ${error.message}`,
      error,
    );
  return missing(
    `the native part of runsdk does not load, so its copy may be incomplete: ${error.message}`,
    error,
  );
}

/** Returns the addon's exports. Throws UNSUPPORTED_SYSTEM or NATIVE_PART_MISSING. */
export function loadAddon(): object {
  if (process.platform !== 'linux' || MACHINES[process.arch] === undefined)
    throw unsupported(`this is ${process.platform} on ${process.arch}. Use a container or a VM.`);
  const { addon } = findNativePart();
  const loaded = { exports: {} };
  try {
    process.dlopen(loaded, addon);
  } catch (error) {
    throw whyNotLoaded(addon, error as Error);
  }
  return loaded.exports;
}
