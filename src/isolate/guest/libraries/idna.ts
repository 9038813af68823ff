// The tables for names of hosts that are not ASCII, which few URLs have.

export { toASCII } from 'tr46';
