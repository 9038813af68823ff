// A frame of another site may set only a partitioned cookie, which no ordinary page asks for.

export function partitionCookies(): void {
  const native = Reflect.getOwnPropertyDescriptor(Document.prototype, 'cookie')!;
  Object.defineProperty(Document.prototype, 'cookie', {
    ...native,
    set(this: Document, cookie: unknown) {
      // The last of two attributes counts. A cookie for a parent domain would reach other apps.
      const forHost = String(cookie).replace(/;\s*domain\s*=[^;]*/gi, '');
      native.set!.call(this, `${forHost}; Secure; SameSite=None; Partitioned`);
    },
  });
}
