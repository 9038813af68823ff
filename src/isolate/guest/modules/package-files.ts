// The files of the npm packages that a task has imported. A file that several imports need is one
// module, so `dayjs/locale/de` changes the same `dayjs` that the script has.

import { host, type PackageFile, type PackageSource } from '../host.ts';
import { MODULE_PREFIX } from '../stack.ts';
import { runOnce } from './common-js.ts';
import type { Compiled } from './graph.ts';

export class PackageFiles {
  readonly #files = new Map<string, PackageFile>();
  readonly #added = new Set<PackageSource>();

  /** Gives the name of the file that the import means. */
  add(source: PackageSource): string {
    if (!this.#added.has(source)) {
      this.#added.add(source);
      for (const file of source.files) {
        if (!this.#files.has(file.name)) this.#files.set(file.name, file);
      }
    }
    return source.entry;
  }

  has(name: string): boolean {
    return this.#files.has(name);
  }

  resolve(specifier: string, importer: string): string | undefined {
    const { imports } = this.#files.get(importer) as PackageFile;
    return Object.hasOwn(imports, specifier) ? imports[specifier] : undefined;
  }

  compile(name: string): Compiled {
    const { key, is_module, text } = this.#files.get(name) as PackageFile;
    const compiled = host.compilePackageFile(MODULE_PREFIX + name, key, is_module, text);
    if (typeof compiled === 'function') return { requests: [], commonJs: runOnce(compiled) };
    const [module, ...requests] = compiled;
    return { module, requests, isOfPackage: true };
  }
}
