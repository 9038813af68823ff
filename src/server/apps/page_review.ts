// The script behind the review of an app's pages. It parses them, and runs none of their code.

import { type AnyNode, type Options, parse as parseScript, type Program } from 'acorn';
import { type DefaultTreeAdapterTypes as Html, parse as parseHtml } from 'parse5';

type Goal = 'script' | 'module' | 'handler';

/** Where a piece of code or a reference starts. */
interface Place {
  path: string;
  line: number;
}

/** The types of script that a browser runs as classic JavaScript. */
const CLASSIC = /^(?:|(?:text|application)\/(?:x-)?(?:java|ecma)script)$/;
/** Other attributes that start with "on" may be a page's own. */
const HANDLER =
  /^on(?:(?:dbl)?click|change|input|submit|reset|load|error|focus|blur|toggle|close|scroll|drop|(?:key|mouse|pointer|touch|drag)\w*)$/;
/** The page fills in such a handler before it uses it. */
const PLACEHOLDER = /\$\{|\{\{|<%/;
const LOADED_LINK = /\b(?:stylesheet|preload|modulepreload)\b/i;
const LOADING_TAGS = ['img', 'audio', 'video', 'source'];
const IN_STYLE =
  /\/\*[^]*?(?:\*\/|$)|(?:url\(\s*|@import\s*(?=["']))(?:"([^"]*)"|'([^']*)'|([^\s"'()]+))/g;
const REMOTE = /^(?:https?:)?\/\//i;
const SCHEME = /^[a-z][a-z\d+.-]*:/i;

const after = ({ path, line }: Place, lines: number): Place => ({ path, line: line + lines });
const linesIn = (text: string): number => text.split('\n').length - 1;
const label = ({ path, line }: Place): string => `${path}:${line}: `;

const attributeOf = (element: Html.Element, name: string): string | undefined =>
  element.attrs.find((one) => one.name === name)?.value;

const textOf = (element: Html.Element): string =>
  element.childNodes.map((child) => ('value' in child ? child.value : '')).join('');

/** Without the content of templates, which a browser neither loads nor runs. */
function elementsOf(document: Html.Document): Html.Element[] {
  const elements: Html.Element[] = [];
  const left = document.childNodes.toReversed();
  for (let node; (node = left.pop());) {
    if (!('tagName' in node)) continue;
    elements.push(node);
    for (const child of node.childNodes.toReversed()) left.push(child);
  }
  return elements;
}

function goalOf(script: Html.Element): Goal | undefined {
  const type = attributeOf(script, 'type')?.trim().toLowerCase() ?? '';
  if (type === 'module') return 'module';
  return CLASSIC.test(type) && attributeOf(script, 'nomodule') === undefined ? 'script' : undefined;
}

type ParseError = SyntaxError & { loc: { line: number } };

/** Gives nothing if the parser fails for a reason of its own, such as deep nesting. */
function parseAs(code: string, goal: Goal): Program | ParseError | undefined {
  const options: Options = {
    ecmaVersion: 'latest',
    sourceType: goal === 'module' ? 'module' : 'script',
    allowReturnOutsideFunction: goal === 'handler',
  };
  try {
    return parseScript(code, options);
  } catch (error) {
    const isOfCode = error instanceof SyntaxError && !error.message.includes('stack space');
    return isOfCode ? (error as ParseError) : undefined;
  }
}

function importOf(statement: AnyNode): { name: string; start: number } | undefined {
  const source = 'source' in statement ? statement.source : undefined;
  return source?.type === 'Literal'
    ? { name: String(source.value), start: source.start }
    : undefined;
}

class PageReview {
  readonly faults = new Set<string>();
  readonly warnings = new Set<string>();
  readonly #files: Map<string, string>;
  /** How pages load each script file. A file that is loaded as something else has no goals. */
  readonly #goals = new Map<string, Set<Goal>>();
  #hasImportMap = false;

  constructor(files: Record<string, string>) {
    this.#files = new Map(Object.entries(files));
    const withEnding = (ending: RegExp): [string, string][] =>
      [...this.#files].filter(([path]) => ending.test(path));
    for (const [path, html] of withEnding(/\.html?$/i)) this.#checkPage(path, html);
    for (const [path, css] of withEnding(/\.css$/i)) this.#checkStyle({ path, line: 1 }, css);
    for (const [path, code] of withEnding(/\.m?js$/i)) {
      const goals = this.#goals.get(path) ?? [this.#likelyGoal(code)];
      for (const goal of goals) this.#checkScript({ path, line: 1 }, code, goal);
    }
  }

  /** For a file that no script tag names: the goal with which the parser gets further. */
  #likelyGoal(code: string): Goal {
    const reach = (goal: Goal): number => {
      const parsed = parseAs(code, goal);
      return parsed instanceof SyntaxError ? parsed.loc.line : Infinity;
    };
    const asModule = reach('module');
    return asModule === Infinity || asModule >= reach('script') ? 'module' : 'script';
  }

  #checkPage(path: string, html: string): void {
    const elements = elementsOf(parseHtml(html, { sourceCodeLocationInfo: true }));
    this.#hasImportMap ||= elements.some((one) => attributeOf(one, 'type') === 'importmap');
    for (const element of elements) {
      const location = element.sourceCodeLocation;
      const place = { path, line: location?.startLine ?? 1 };
      const inside = { path, line: location?.startTag?.endLine ?? place.line };
      const { tagName } = element;
      if (tagName === 'script') this.#checkScriptTag(element, place, inside);
      if (tagName === 'style') this.#checkStyle(inside, textOf(element));
      if (tagName === 'link' && LOADED_LINK.test(attributeOf(element, 'rel') ?? ''))
        this.#resolve(place, attributeOf(element, 'href'));
      if (LOADING_TAGS.includes(tagName)) this.#resolve(place, attributeOf(element, 'src'));
      for (const { name, value } of element.attrs) {
        const line = location?.attrs?.[name]?.startLine ?? place.line;
        if (HANDLER.test(name) && !PLACEHOLDER.test(value))
          this.#checkScript({ path, line }, value, 'handler');
      }
    }
  }

  #checkScriptTag(script: Html.Element, place: Place, inside: Place): void {
    const goal = goalOf(script);
    const source = attributeOf(script, 'src');
    if (source !== undefined) {
      const file = this.#resolve(place, source);
      if (file === undefined) return;
      const goals = this.#goals.get(file) ?? new Set();
      this.#goals.set(file, goal ? goals.add(goal) : goals);
    } else if (goal) {
      this.#checkScript(inside, textOf(script), goal);
    } else if (attributeOf(script, 'type') === 'importmap') {
      for (const [, address] of textOf(script).matchAll(/:\s*"((?:https?:)?\/\/[^"]*)"/g))
        this.#resolve(place, address);
    }
  }

  #checkScript(place: Place, code: string, goal: Goal): void {
    const parsed = parseAs(code, goal);
    if (parsed instanceof SyntaxError) {
      const needsModule = goal === 'script' && !(parseAs(code, 'module') instanceof SyntaxError);
      const problem = needsModule
        ? 'it has import, export or a top-level await, so its script tag needs type="module"'
        : parsed.message.replace(/ \(\d+:\d+\)$/, '');
      const what = goal === 'handler' ? 'event handler' : 'script';
      this.faults.add(
        `${label(after(place, parsed.loc.line - 1))}the ${what} does not parse: ${problem}`,
      );
      return;
    }
    for (const statement of parsed?.body ?? []) {
      const imported = importOf(statement);
      if (!imported) continue;
      const at = after(place, linesIn(code.slice(0, imported.start)));
      if (/^\.{0,2}\//.test(imported.name) || SCHEME.test(imported.name)) {
        this.#resolve(at, imported.name);
      } else if (!this.#hasImportMap) {
        this.warnings.add(
          `${label(at)}a page cannot import the package "${imported.name}". Put its code in public/, and import that by its path.`,
        );
      }
    }
  }

  #checkStyle(start: Place, css: string): void {
    let [place, counted] = [start, 0];
    for (const { 1: double, 2: single, 3: bare, index } of css.matchAll(IN_STYLE)) {
      [place, counted] = [after(place, linesIn(css.slice(counted, index))), index];
      this.#resolve(place, double ?? single ?? bare);
    }
  }

  /** Returns the app's file that a reference names. Warns of a reference that will not load. */
  #resolve(place: Place, written: string | undefined): string | undefined {
    const reference = written?.trim() ?? '';
    if (REMOTE.test(reference)) {
      this.warnings.add(
        `${label(place)}${reference.slice(0, 200)} will not load, because a page cannot reach other sites. Put a copy in public/, or do without it.`,
      );
      return undefined;
    }
    if (/^(?:#|$)/.test(reference) || SCHEME.test(reference) || PLACEHOLDER.test(reference))
      return undefined;
    const base = `http://app/${place.path.split('/').slice(1).map(encodeURIComponent).join('/')}`;
    let path;
    try {
      path = decodeURIComponent(new URL(reference, base).pathname);
    } catch {
      return undefined;
    }
    if (path.startsWith('/api/')) return undefined;
    if (this.#files.has(`public${path}`)) return `public${path}`;
    this.warnings.add(
      `${label(place)}${reference.slice(0, 200)} will not load, because the app has no file public${path}.`,
    );
    return undefined;
  }
}

/** `files` has the text of each page, script and style in public/, and "" for every other file. */
export function review(files: Record<string, string>): { faults: string[]; warnings: string[] } {
  const { faults, warnings } = new PageReview(files);
  return { faults: [...faults], warnings: [...warnings] };
}
