/** On plain HTTP, which is where most frames are opaque, a browser has only its older way to copy. */
export function provideClipboard(): void {
  if ('clipboard' in navigator) return;
  const writeText = (text: string) =>
    new Promise<void>((resolve, reject) => {
      const fill = (event: ClipboardEvent) => {
        event.clipboardData?.setData('text/plain', text);
        event.preventDefault();
        event.stopImmediatePropagation();
      };
      addEventListener('copy', fill, true);
      if (document.execCommand('copy')) resolve();
      else reject(new DOMException('copying needs a click or a key press', 'NotAllowedError'));
      removeEventListener('copy', fill, true);
    });
  Object.defineProperty(navigator, 'clipboard', { value: { writeText }, configurable: true });
}
