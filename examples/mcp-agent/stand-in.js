// Takes the place of a model where there is no key. It knows only the default task.

import { MockLanguageModelV3 } from 'ai/test';

const code = `
  const { content: listing } = await notes.list_directory({ path: '.' });
  const paths = listing.match(/\\w+day\\.txt/g).sort();
  const files = await Promise.all(paths.map((path) => notes.read_text_file({ path })));
  const todo = files.flatMap(({ content }) => content.match(/(?<=TODO: ).*/g) ?? []);
  await notes.write_file({ path: 'todo.txt', content: todo.join('\\n') });
  return todo.length;`;

export const standIn = new MockLanguageModelV3({
  async doGenerate({ prompt }) {
    const results = prompt.filter(({ role }) => role === 'tool').flatMap(({ content }) => content);
    const last = results.findLast(({ output }) => output?.type === 'text')?.output.value;
    const input = last === undefined ? JSON.stringify({ code }) : /\{"resume.*\}/.exec(last)?.[0];
    const call = {
      type: 'tool-call',
      toolCallId: `call-${results.length}`,
      toolName: 'code',
      input,
    };
    return {
      content: [input ? call : { type: 'text', text: last }],
      finishReason: { unified: input ? 'tool-calls' : 'stop' },
      usage: { inputTokens: {}, outputTokens: {} },
      warnings: [],
    };
  },
});
