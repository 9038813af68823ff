// Browsers ignore `autofocus` in a frame of another origin.

export function honourAutofocus(): void {
  const focusFirst = () => {
    const isTaken = () => document.activeElement !== document.body;
    for (const field of document.querySelectorAll<HTMLElement>('[autofocus]')) {
      if (!isTaken()) field.focus();
    }
    if (!isTaken()) return;
    observer.disconnect();
    removeEventListener('focus', focusFirst);
  };
  // A script may add the field later, and Firefox lets a frame move the focus only once it has it.
  const observer = new MutationObserver(focusFirst);
  addEventListener('DOMContentLoaded', () => {
    observer.observe(document, { subtree: true, childList: true });
    addEventListener('focus', focusFirst);
    focusFirst();
  });
}
