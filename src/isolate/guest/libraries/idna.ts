// The tables for names of hosts that are not ASCII, which few URLs have.

export { toASCII, toUnicode } from 'tr46';
