// The arguments of a console call as one text. Large values are cut short, to cost a page little.

import { Element, Response, URL } from '../globals.ts';

const MAX_DEPTH = 3;
const MAX_MEMBERS = 20;

function membersOf(value: object, depth: number): string {
  if (depth >= MAX_DEPTH) return '…';
  const members: string[] = [];
  const isList = Symbol.iterator in value && (Array.isArray(value) || 'size' in value);
  for (const member of isList ? (value as Iterable<unknown>) : Object.keys(value)) {
    if (members.length === MAX_MEMBERS) return `${members.join(', ')}, …`;
    // A getter could change the page.
    const own = !isList && Object.getOwnPropertyDescriptor(value, member as string);
    members.push(
      own
        ? `${member as string}: ${own.get ? '[getter]' : shown(own.value, depth + 1)}`
        : shown(member, depth + 1),
    );
  }
  return members.join(', ');
}

function shown(value: unknown, depth = 0): string {
  if (typeof value === 'string') return depth === 0 ? value : JSON.stringify(value.slice(0, 200));
  if (typeof value === 'function') return `[function ${value.name}]`;
  if (typeof value !== 'object' || value === null) return String(value);
  if (value instanceof Error) return `${value.name}: ${value.message}`;
  if (value instanceof Date || value instanceof RegExp || value instanceof URL)
    return String(value);
  if (value instanceof Element) return `<${value.localName}${value.id && ` id="${value.id}"`}>`;
  if (value instanceof Response) return `Response { status: ${value.status} }`;
  if (ArrayBuffer.isView(value)) return `[${value.byteLength} bytes]`;
  if (Array.isArray(value)) return `[${membersOf(value, depth)}]`;
  const type = Object.prototype.toString.call(value).slice('[object '.length, -1);
  return `${type === 'Object' ? '' : `${type} `}{ ${membersOf(value, depth)} }`;
}

export function consoleText(args: unknown[]): string {
  const [first, ...rest] = args;
  if (typeof first !== 'string') return args.map((one) => shown(one)).join(' ');
  const filled = first.replace(/%[sdifoOc]/g, (mark) => {
    if (rest.length === 0) return mark;
    const value = rest.shift();
    return mark === '%c' ? '' : shown(value);
  });
  return [filled, ...rest.map((one) => shown(one))].join(' ');
}
