// Tells when a script that has failed was written in another language.

const PYTHON = [
  /^\s*(?:async )?def \w+\(.*\).*:\s*$/m,
  /^\s*from [\w.]+ import [\w*]/m,
  /^\s*import [\w.]+(?: as \w+)?(?:, *[\w.]+)*\s*$/m,
  /^\s*(?:for \w[\w, ]* in|if|elif|while|with|class) [^{}()\n][^{}\n]*:\s*$/m,
  /^\s*(?:try|else|except\b.*):\s*$/m,
  /^\s*print\(/m,
  /\[[^[\]\n]+ for \w+ in [^\n]+\]/,
  /^#!.*python/,
];
const SHELL = [
  /^#!.*\b(?:ba|z|da)?sh\b/,
  /^\s*(?:\$ )?(?:sudo|ls|cd|cat|echo|grep|curl|wget|mkdir|rm|cp|mv|find|sed|awk|head|tail|pwd|git|npm|npx|node|pip3?|python3?|bash|sh)(?: +[^\s=(.+*?:,;]| +\.\/|[ \t]*$)/,
];

/** Empty, or a sentence to put after the message. */
export function languageHint(source: string): string {
  const start = source.slice(0, 4000);
  const language = SHELL.some((sign) => sign.test(start))
    ? 'a shell command'
    : PYTHON.some((sign) => sign.test(start))
      ? 'Python'
      : undefined;
  return language === undefined
    ? ''
    : `. This looks like ${language}, and only JavaScript and TypeScript run here`;
}
