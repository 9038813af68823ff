// Keeps the addresses in the page's elements loadable, however a script or the parser sets them.

import { Element, Map, Set, URL } from '../../globals.ts';
import { ownUrl } from '../paths.ts';
import { loadable, SOURCES, syntaxOf } from './addresses.ts';

const { getAttribute, setAttribute, attachShadow } = Element.prototype;

/** An attribute whose value in the DOM is not the one that the page gave. */
interface Rewritten {
  given: string;
  /** Null while the server module is being asked. */
  actual: string | null;
  loaded?: Promise<void>;
}

const rewritten = new WeakMap<Element, Map<string, Rewritten>>();
const blobUrls = new FinalizationRegistry<string[]>((made) => made.forEach(URL.revokeObjectURL));

function stateOf(element: Element, name: string): Rewritten | undefined {
  const state = rewritten.get(element)?.get(name);
  return state?.actual === getAttribute.call(element, name) ? state : undefined;
}

const isSource = (element: Element, name: string) => SOURCES.get(element.localName)?.includes(name);

/** The app's files are of another origin, so without CORS an image taints a canvas and a script's errors are hidden. */
function allowReading(element: Element, address: string) {
  if (
    element.matches('img, script, link') &&
    !element.hasAttribute('crossorigin') &&
    ownUrl(address)
  )
    setAttribute.call(element, 'crossorigin', '');
}

function setSource(element: Element, name: string, given: string) {
  const made: string[] = [];
  const value = loadable(given, syntaxOf(name), made);
  const state: Rewritten = { given, actual: null };
  rewritten.set(element, (rewritten.get(element) ?? new Map<string, Rewritten>()).set(name, state));
  allowReading(element, given);
  const set = (actual: string) => {
    state.actual = actual;
    if (actual === getAttribute.call(element, name)) return;
    setAttribute.call(element, name, actual);
    // A media element looks at its <source> elements only once.
    if (element.localName === 'source' && element.parentNode instanceof HTMLMediaElement)
      element.parentNode.load();
  };
  if (typeof value === 'string') return set(value);
  element.removeAttribute(name);
  blobUrls.register(state, made);
  state.loaded = value.then((actual) => {
    if (stateOf(element, name) === state) set(actual);
  });
}

/** `read` and `write` reach CSS of `element`, which stays in force while the server module is asked. */
function fixCss(element: Element, read: () => string, write: (css: string) => void) {
  const given = read();
  if (!/url\(|@import/i.test(given)) return;
  const made: string[] = [];
  const css = loadable(given, 'css', made);
  if (typeof css === 'string') {
    if (css !== given) write(css);
    return;
  }
  blobUrls.register(element, made);
  void css.then((loaded) => read() === given && write(loaded));
}

function fixAttribute(element: Element, name: string) {
  const value = getAttribute.call(element, name);
  if (value === null) return;
  if (name === 'style') {
    const read = () => getAttribute.call(element, name) ?? '';
    fixCss(element, read, (css) => setAttribute.call(element, name, css));
  } else if (isSource(element, name) && !stateOf(element, name)) {
    setSource(element, name, value);
  }
}

const ATTRIBUTES = [...new Set([...SOURCES.values()].flat()), 'style'];
const CANDIDATES = [...SOURCES.keys(), 'style', '[style]'].join();

function fixElement(element: Element) {
  for (const name of ATTRIBUTES) fixAttribute(element, name);
  if (element.localName === 'style') {
    fixCss(
      element,
      () => element.textContent,
      (css) => (element.textContent = css),
    );
  }
}

function watch(root: Node) {
  new MutationObserver((records) => {
    const found = new Set<Element>();
    for (const { target, attributeName, addedNodes } of records) {
      if (attributeName) fixAttribute(target as Element, attributeName);
      else if (target instanceof HTMLStyleElement) found.add(target);
      for (const node of addedNodes) {
        if (!(node instanceof Element)) continue;
        if (node.matches(CANDIDATES)) found.add(node);
        for (const inner of node.querySelectorAll(CANDIDATES)) found.add(inner);
      }
    }
    found.forEach(fixElement);
  }).observe(root, { subtree: true, childList: true, attributeFilter: ATTRIBUTES });
}

/** The observer comes too late for a script, and does not see an element that is not in the page. */
function hookSetters() {
  for (const [tag, names] of SOURCES) {
    const element = document.createElement(tag);
    for (const name of names.filter((one) => one in element)) {
      let owner = Object.getPrototypeOf(element) as object;
      const prototype = owner;
      while (!Object.hasOwn(owner, name)) owner = Object.getPrototypeOf(owner) as object;
      const { get } = Object.getOwnPropertyDescriptor(owner, name)!;
      Object.defineProperty(prototype, name, {
        get(this: Element) {
          const given = stateOf(this, name)?.given;
          if (name === 'srcset') return given ?? (get!.call(this) as string);
          return (given && ownUrl(given)?.href) || (get!.call(this) as string);
        },
        set(this: Element, value: unknown) {
          setSource(this, name, String(value));
        },
      });
    }
  }
  Element.prototype.setAttribute = function (this: Element, name, value) {
    if (isSource(this, name)) setSource(this, name, String(value));
    else setAttribute.call(this, name, value);
  };
  Element.prototype.getAttribute = function (this: Element, name) {
    return stateOf(this, name)?.given ?? getAttribute.call(this, name);
  };
  window.Audio = new Proxy(Audio, {
    construct: (Native, [src]: [string?]) => Object.assign(new Native(), src && { src }),
  });
}

/** Makes a method that needs the element's source wait until the server module has given it. */
function delay<Name extends string>(prototype: Record<Name, () => Promise<void>>, name: Name) {
  const method = prototype[name];
  prototype[name] = function (this: Element) {
    const state = stateOf(this, 'src');
    if (state?.loaded && state.actual === null) return state.loaded.then(() => method.call(this));
    return method.call(this);
  };
}

export function keepElementsLoadable(): void {
  hookSetters();
  delay(HTMLImageElement.prototype, 'decode');
  delay(HTMLMediaElement.prototype, 'play');
  watch(document);
  Element.prototype.attachShadow = function (this: Element, init) {
    const root = attachShadow.call(this, init);
    watch(root);
    return root;
  };
  // The browser may try an address before the observer has replaced it, which is no fault of the page.
  addEventListener(
    'securitypolicyviolation',
    (event) => {
      const isReplaced = /^(img|media|font|style)-src/.test(event.effectiveDirective);
      if (isReplaced && event.blockedURI.includes('//') && ownUrl(event.blockedURI))
        event.stopImmediatePropagation();
    },
    true,
  );
  addEventListener(
    'error',
    (event) => {
      const { target } = event;
      if (target instanceof Element && stateOf(target, 'src')?.actual === null)
        event.stopImmediatePropagation();
    },
    true,
  );
}
