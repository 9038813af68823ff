// AES on a message that comes in parts, with the errors of Node's ciphers.

import { equalBytes } from '@noble/ciphers/utils.js';

import { coded } from '../bytes/errors.ts';
import { joined } from '../bytes/views.ts';

const BLOCK = 16;

/** Its tables take time to build, so only a script that encrypts loads them. */
const aes = (): typeof import('./aes.ts') => kit.library('subtle').aes;

export interface Mode {
  update(data: Uint8Array): Uint8Array;
  final(): Uint8Array;
}

/** CBC, or without an IV, ECB. */
export class BlockMode implements Mode {
  pads = true;
  #held: Uint8Array = new Uint8Array();

  constructor(
    private readonly key: Uint8Array,
    private iv: Uint8Array | undefined,
    private readonly encrypts: boolean,
  ) {}

  #run(input: Uint8Array, disablePadding: boolean): Uint8Array {
    const { key, iv, encrypts } = this;
    const cipher = iv ? aes().cbc(key, iv, { disablePadding }) : aes().ecb(key, { disablePadding });
    const output = encrypts ? cipher.encrypt(input) : cipher.decrypt(input);
    if (iv && input.length > 0) this.iv = (encrypts ? output : input).slice(-BLOCK);
    return output;
  }

  update(data: Uint8Array): Uint8Array {
    const input = joined([this.#held, data]);
    // Any whole block may be the last one, whose padding `final` must remove.
    const kept = input.length % BLOCK || (this.pads && !this.encrypts ? BLOCK : 0);
    const end = Math.max(input.length - kept, 0);
    this.#held = input.slice(end);
    return this.#run(input.subarray(0, end), true);
  }

  final(): Uint8Array {
    const { length } = this.#held;
    if (this.pads ? !this.encrypts && length !== BLOCK : length % BLOCK !== 0)
      throw coded(Error, 'ERR_OSSL_WRONG_FINAL_BLOCK_LENGTH', 'wrong final block length');
    try {
      return this.#run(this.#held, !this.pads);
    } catch {
      throw coded(Error, 'ERR_OSSL_BAD_DECRYPT', 'bad decrypt');
    }
  }
}

export class CounterMode implements Mode {
  #offset = 0;

  constructor(
    protected readonly key: Uint8Array,
    private readonly counter: Uint8Array,
    private readonly bits = 128,
  ) {}

  update(data: Uint8Array): Uint8Array {
    const output = aes().counterMode(this.key, this.counter, this.bits, data, this.#offset);
    this.#offset += data.length;
    return output;
  }

  final(): Uint8Array {
    return new Uint8Array();
  }
}

/** The package computes a tag only for a whole message, so the plain text is kept until `final`. */
export class GaloisMode extends CounterMode {
  readonly aad: Uint8Array[] = [];
  readonly plain: Uint8Array[] = [];
  /** `final` sets it when it encrypts, and needs it when it decrypts. */
  tag: Uint8Array | undefined;

  constructor(
    key: Uint8Array,
    private readonly iv: Uint8Array,
    private readonly encrypts: boolean,
    readonly tagLength: number,
  ) {
    super(key, aes().gcmCounter(key, iv), 32);
  }

  override update(data: Uint8Array): Uint8Array {
    const output = super.update(data);
    this.plain.push((this.encrypts ? data : output).slice());
    return output;
  }

  override final(): Uint8Array {
    const whole = aes().gcmTag(this.key, this.iv, joined(this.aad), joined(this.plain.splice(0)));
    const tag = whole.slice(0, this.tagLength);
    if (this.encrypts) this.tag = tag;
    else if (this.tag === undefined || !equalBytes(this.tag, tag))
      throw new Error('Unsupported state or unable to authenticate data');
    return super.final();
  }
}
