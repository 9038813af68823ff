// The page of an app chooses when a request appears, and can ask for a double click or many clicks
// at any spot. So a click counts only if what it lands on has stood still for a moment.

const STILL_MS = 600;

/**
 * Makes `area` ignore clicks, also those by key, until it has been still. Returns the function to
 * call whenever something in it appears or moves. A click that is ignored starts the time anew.
 */
export function guardClicks(area: HTMLElement): () => void {
  let timer = 0;
  const moved = (): void => {
    area.ariaDisabled = 'true';
    clearTimeout(timer);
    timer = window.setTimeout(() => (area.ariaDisabled = null), STILL_MS);
  };
  const check = (event: Event): void => {
    if (!area.ariaDisabled) return;
    event.preventDefault();
    event.stopPropagation();
    moved();
  };
  // A press that began too early must not count when it is released.
  let isEarly = false;
  area.addEventListener('pointerdown', () => (isEarly = area.ariaDisabled !== null), true);
  area.addEventListener(
    'click',
    (event) => {
      if (isEarly && event.detail > 0) moved();
      check(event);
    },
    true,
  );
  area.addEventListener('submit', check, true);
  // The app's confirm() lies over the shell, and a second click on it would fall through.
  addEventListener('focus', moved);
  return moved;
}
