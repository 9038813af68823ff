// Loads one import of an npm package with no script around it, and gives what V8 has compiled. The
// source is the import's name.

import { host, type PackageSource, type Setup } from '../host.ts';
import { describeWorldOf, type Program } from '../program.ts';
import { sourceMapOf } from '../source/source-map.ts';
import { setSourceMap } from '../stack.ts';
import { Graph } from './graph.ts';
import { Offered } from './offered.ts';

export class PackageTrial implements Program {
  readonly returned = true;
  readonly graph: Graph;
  readonly #offered: Offered;

  constructor(
    setup: Setup,
    private readonly name: string,
  ) {
    describeWorldOf(setup, '');
    setSourceMap(sourceMapOf([], []));
    this.#offered = new Offered(setup);
    this.graph = new Graph(this.#offered);
  }

  /** The result has the compiled form of each file in turn, which is empty for one that was not needed. */
  async start(): Promise<Uint8Array[]> {
    const { files } = this.#offered.sources.get(this.name) as PackageSource;
    await this.graph.evaluate(this.graph.fetch(this.name, undefined, undefined));
    return files.map(({ key }) => host.codeOfPackageFile(key) ?? new Uint8Array());
  }
}
