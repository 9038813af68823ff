/** The text that sandbox/standard-types.js makes of TypeScript's library files. */
declare module 'standard-types' {
  const text: string;
  export default text;
}
