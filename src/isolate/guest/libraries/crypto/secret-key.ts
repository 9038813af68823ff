// Node's KeyObject, for secret keys only.

import { equalBytes } from '@noble/ciphers/utils.js';

import { wrongType, wrongValue } from '../bytes/errors.ts';
import { asBuffer, bytesFrom } from '../bytes/node.ts';
import { name, tag } from '../web/show.ts';

const secrets = new WeakMap<object, Uint8Array>();

/** Takes a KeyObject or a CryptoKey, and whatever `bytesFrom` takes. */
export function keyBytes(key: unknown, argument: string, encoding?: unknown): Uint8Array {
  if (Object.prototype.toString.call(key) === '[object CryptoKey]')
    return kit.library('subtle').secretOf(key);
  return secrets.get(key as object) ?? bytesFrom(key, argument, encoding);
}

export class KeyObject {
  static from(key: unknown): KeyObject {
    return createSecretKey(kit.library('subtle').secretOf(key));
  }

  get type(): string {
    return 'secret';
  }

  equals(other: unknown): boolean {
    if (!(other instanceof KeyObject))
      throw wrongType('otherKeyObject', 'an instance of KeyObject', other);
    return equalBytes(keyBytes(this, 'key'), keyBytes(other, 'key'));
  }
}

class SecretKeyObject extends KeyObject {
  get symmetricKeySize(): number {
    return keyBytes(this, 'key').length;
  }

  export({ format = 'buffer' }: { format?: unknown } = {}): object {
    const bytes = keyBytes(this, 'key');
    if (format === 'buffer') return asBuffer(bytes.slice());
    if (format !== 'jwk')
      throw wrongValue('options.format', format, "must be one of: undefined, 'buffer', 'jwk'");
    return { kty: 'oct', k: bytes.toBase64({ alphabet: 'base64url', omitPadding: true }) };
  }
}

tag({ KeyObject });
name({ SecretKeyObject });

export function createSecretKey(key: unknown, encoding?: unknown): KeyObject {
  const made = new SecretKeyObject();
  secrets.set(made, bytesFrom(key, 'key', encoding).slice());
  return made;
}
