// The bundler puts these in the place of what the URL parser imports. The real ones have large
// tables, which take far longer to load than all the rest.

export function toASCII(domain: string, options: object): string | null {
  return kit.library('idna').toASCII(domain, options);
}

/** A `URL` is always in UTF-8. */
export function percentEncodeAfterEncoding(_encoding: string, text: string, also: string): string {
  return Array.from(text.toWellFormed(), (c) =>
    c < ' ' || c > '~' || also.includes(c) ? encodeURIComponent(c).replace("'", '%27') : c,
  ).join('');
}

export class TextEncoder {
  encode(text: string): Uint8Array {
    const bytes = unescape(encodeURIComponent(text.toWellFormed()));
    return Uint8Array.from(bytes, (c) => c.charCodeAt(0));
  }
}

export class TextDecoder {
  decode(bytes: Uint8Array): string {
    try {
      return decodeURIComponent(bytes.toHex().replace(/../g, '%$&'));
    } catch {
      return new (kit.library('text').TextDecoder)('utf-8', { ignoreBOM: true }).decode(bytes);
    }
  }
}
