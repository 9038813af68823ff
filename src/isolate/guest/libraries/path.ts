// Node's `path`. The working directory is `/`.

import { type Parts, type Path, posix as rawPosix, win32 as rawWin32 } from '@chainner/node-path';

import { checkType } from './util/checks.ts';
import { name } from './web/show.ts';

/** The bundler resolves this, and runs the package at the first call. */
declare function require(id: 'minimatch'): typeof import('minimatch');

/** Adds what Node has gained since the package was taken from it, and the codes of Node's errors. */
function complete(raw: Path, platform: 'linux' | 'win32'): Path {
  const ofPath =
    <Result>(method: (path: string) => Result) =>
    (path: string): Result => {
      checkType(path, 'path', 'string');
      return method(path);
    };
  const methods = {
    resolve(...paths: string[]): string {
      paths.forEach((path, i) => checkType(path, `paths[${i}]`, 'string'));
      return raw.resolve(raw.sep, ...paths);
    },
    normalize: ofPath(raw.normalize),
    isAbsolute: ofPath(raw.isAbsolute),
    join(...paths: string[]): string {
      for (const path of paths) checkType(path, 'path', 'string');
      return raw.join(...paths);
    },
    relative(from: string, to: string): string {
      checkType(from, 'from', 'string');
      checkType(to, 'to', 'string');
      return raw.relative(methods.resolve(from), methods.resolve(to));
    },
    toNamespacedPath: raw.toNamespacedPath,
    dirname: ofPath(raw.dirname),
    basename(path: string, suffix?: string): string {
      if (suffix !== undefined) checkType(suffix, 'suffix', 'string');
      checkType(path, 'path', 'string');
      return raw.basename(path, suffix);
    },
    extname: ofPath(raw.extname),
    format(parts: Parts): string {
      checkType(parts, 'pathObject', 'object');
      const { root, dir, base, name, ext } = parts;
      return raw.format({ root, dir, base, name, ext: ext && ext[0] !== '.' ? `.${ext}` : ext });
    },
    parse: ofPath(raw.parse),
    matchesGlob(path: string, pattern: string): boolean {
      checkType(path, 'path', 'string');
      checkType(pattern, 'pattern', 'string');
      return require('minimatch').minimatch(path, pattern, {
        platform,
        nocomment: true,
        nonegate: true,
        optimizationLevel: 2,
        windowsPathsNoEscape: true,
      });
    },
  };
  name(methods);
  return { ...methods, sep: raw.sep, delimiter: raw.delimiter };
}

const flavors = { win32: complete(rawWin32, 'win32'), posix: complete(rawPosix, 'linux') };
const path = Object.assign(flavors.posix, flavors);
const win32 = Object.assign(flavors.win32, flavors);

export const modules = { path, 'path/posix': path, 'path/win32': win32 };

export function exercise(): void {
  const file = path.relative('a', path.join(path.dirname('a/b'), '..', path.basename('c.txt')));
  path.format({ ...path.parse(file), ext: path.extname(file) });
  path.isAbsolute(file);
}
