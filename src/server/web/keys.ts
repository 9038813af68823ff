// j and k go from card to card. Any other key presses what has it as its shortcut in that card.

export function onKey(event: KeyboardEvent): void {
  const target = event.target as HTMLElement;
  const isTyping = target.matches('textarea, select, input:not([type=checkbox])');
  if (event.ctrlKey || event.metaKey || event.altKey || (isTyping && event.key !== 'Escape'))
    return;
  const card = target.closest<HTMLElement>('.request');
  if (event.key === 'j' || event.key === 'k') {
    const cards = [...document.querySelectorAll<HTMLElement>('.request')];
    const next = cards[card ? cards.indexOf(card) + (event.key === 'j' ? 1 : -1) : 0];
    next?.focus({ preventScroll: true });
    next?.scrollIntoView({ block: 'nearest' });
  } else if (card && !event.repeat && !card.closest('.settling')) {
    const control = card.querySelector<HTMLElement>(
      `[aria-keyshortcuts="${CSS.escape(event.key)}"]`,
    );
    if (!control) return;
    event.preventDefault();
    control.click();
  }
}
