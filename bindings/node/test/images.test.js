import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { crc32, deflateSync } from 'node:zlib';

import { createAnthropic } from '@ai-sdk/anthropic';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { generateText, stepCountIs } from 'ai';
import { CodeTool, hostFunction } from 'runsdk';
import { codeTool } from 'runsdk/ai';

import { cli, official } from './mcp/support.js';
import { approveAll, keys, open, scratch, valueOf } from './support.js';

/** A PNG of grey noise. */
function png(width, height) {
  const chunk = (type, data) => {
    const whole = Buffer.concat([Buffer.alloc(4), Buffer.from(type), data, Buffer.alloc(4)]);
    whole.writeUInt32BE(data.length);
    whole.writeUInt32BE(crc32(whole.subarray(4, -4)), whole.length - 4);
    return whole;
  };
  const header = Buffer.from([0, 0, 0, 0, 0, 0, 0, 0, 8, 0, 0, 0, 0]);
  header.writeUInt32BE(width);
  header.writeUInt32BE(height, 4);
  const rows = Array.from({ length: height }, () => [Buffer.alloc(1), randomBytes(width)]);
  return Buffer.concat([
    Buffer.from('\x89PNG\r\n\x1a\n', 'latin1'),
    chunk('IHDR', header),
    chunk('IDAT', deflateSync(Buffer.concat(rows.flat()))),
    chunk('IEND', Buffer.alloc(0)),
  ]);
}

const SHOT = png(100, 100);
const DATA = SHOT.toString('base64');
const IMAGE = { type: 'image', data: DATA, mediaType: 'image/png' };
const PDF = Buffer.from('%PDF-1.7\n');
const functions = { shot: hostFunction({ effect: 'read', run: () => SHOT }) };

test('a Blob and a File cross in both directions, and survive a pause', async (t) => {
  const describe = async (blob) => [blob.constructor.name, blob.name, blob.type, await blob.text()];
  const runtime = open(t, {
    keys,
    functions: {
      download: () => ({ file: new File(['Grüße'], 'a.txt', { type: 'text/plain' }) }),
      upload: hostFunction({ approval: true, run: (...all) => Promise.all(all.map(describe)) }),
    },
  });
  const paused = await runtime.run(
    `const { file } = await download();
    const form = new FormData();
    form.append('part', new Blob([file, '!', new Uint8Array([63])], { type: 'a/b' }), 'b.bin');
    return [file instanceof File, await upload(file, file.slice(0, 2), form.get('part'), input), file];`,
    { input: new Blob(['given']) },
  );
  assert.match(paused.requests[0].summary, /File\("a\.txt", "text\/plain", 7 bytes\)/);
  const [isFile, uploaded, file] = valueOf(
    await runtime.resume({ continuation: paused.continuation }, approveAll(paused)),
  );
  assert.equal(isFile, true);
  assert.deepEqual(uploaded, [
    ['File', 'a.txt', 'text/plain', 'Grüße'],
    ['Blob', undefined, '', 'Gr'],
    ['File', 'b.bin', 'a/b', 'Grüße!?'],
    ['Blob', undefined, '', 'given'],
  ]);
  assert.deepEqual(await describe(file), ['File', 'a.txt', 'text/plain', 'Grüße']);
});

test('a compiled script takes Blobs as its inputs', async (t) => {
  const script = await open(t).compile('input.text()');
  const outcomes = await script.map([new Blob(['a']), new File(['b'], 'b')]);
  assert.deepEqual(outcomes.map(valueOf), ['a', 'b']);
});

test('the JSON form of an outcome keeps the bytes of a File', async (t) => {
  const outcome = await open(t).run('new File(["hi"], "a.txt", { type: "text/plain" })');
  assert.deepEqual(outcome.toJSON().value, { data: 'aGk=', type: 'text/plain', name: 'a.txt' });
});

test('an image reaches the model as content, in whatever form the script returns it', async (t) => {
  const runtime = open(t, { functions });
  for (const form of [
    'bytes',
    'bytes.buffer',
    'new Blob([bytes])',
    'new Blob([bytes], { type: "image/jpeg" })',
    'bytes.toBase64()',
    '"data:image/png;base64," + bytes.toBase64()',
    '({ content: [{ type: "image", mimeType: "image/png", data: bytes.toBase64() }] })',
    'new Map([["a", { first: bytes, again: bytes }]])',
    '((ring) => (ring.self = ring))({ bytes })',
  ]) {
    const outcome = await runtime.run(`const bytes = await shot(); return ${form}`);
    const [{ text }, ...attachments] = outcome.toModelContent();
    assert.deepEqual(attachments, [IMAGE], form);
    assert.ok(text.includes(`[attachment 1: image/png, ${SHOT.length} bytes]`), text);
    assert.ok(outcome.toModelText().includes(`[image/png, ${SHOT.length} bytes]`), form);
    assert.ok(text.length < 200, text);
  }
});

test('what is neither an image nor a file stays in the text', async (t) => {
  const outcome = await open(t).run(
    `[new Uint8Array(3), { type: 'file', mimeType: 'text/plain', data: 'abcd' }, { type: 'image', mimeType: 'image/png', data: '?' }]`,
  );
  assert.deepEqual(outcome.toModelContent(), [{ type: 'text', text: outcome.toModelText() }]);
  assert.match(outcome.toModelText(), /Uint8Array\(3\).*"abcd".*"\?"/);
});

test('the text says what is past a limit', async (t) => {
  const runtime = open(t);
  const contentOf = async (input, limits) =>
    (await runtime.run('input', { input })).toModelContent(limits);
  const small = () => png(2, 2);
  for (const [input, limits, count, reason] of [
    [Array.from({ length: 11 }, small), {}, 10, 'the limit is 10 images and files'],
    [[small(), SHOT, small()], { maxBytes: 1000 }, 2, 'the limit is 1000 bytes in all'],
    [png(1, 8001), {}, 0, 'at most 8000 pixels'],
    [Buffer.concat([SHOT, Buffer.alloc(3_750_000)]), {}, 0, 'at most 3750000 bytes'],
  ]) {
    const [{ text }, ...attachments] = await contentOf(input, limits);
    assert.equal(attachments.length, count);
    assert.ok(text.includes(reason), text);
  }
});

test('the code tool attaches only what the APIs of models take', async (t) => {
  const runtime = open(t, { functions: { ...functions, pdf: () => new File([PDF], 'a.pdf') } });
  const code = `[await shot(), await pdf(), new File(['a,b'], 'c.csv', { type: 'text/csv' }),
    new Blob([new Uint8Array([0, 255])], { type: 'image/png' })]`;
  const { text, attachments, outcome } = await new CodeTool(runtime).call({ code });
  const file = { type: 'file', data: PDF.toString('base64'), mediaType: 'application/pdf' };
  assert.deepEqual(attachments, [IMAGE, { ...file, name: 'a.pdf' }]);
  assert.match(text, /"text":"a,b".*cannot be shown: application\/octet-stream, 2 bytes/);
  assert.equal(outcome.toModelContent().length, 5);
  assert.deepEqual((await new CodeTool(runtime, { maxFiles: 0 }).call({ code })).attachments, []);
});

test('the AI SDK sends an image to the provider, and the session goes on after it', async (t) => {
  const scripts = ['const kept = 7; return await shot()', 'return kept'];
  const results = [];
  const fetch = async (url, { body }) => {
    results.push(JSON.parse(body).messages.at(-1).content[0].content);
    const code = scripts.shift();
    const block = { type: 'tool_use', id: `call_${scripts.length}`, name: 'code', input: { code } };
    return Response.json({
      type: 'message',
      content: [code ? block : { type: 'text', text: 'Done.' }],
      stop_reason: code ? 'tool_use' : 'end_turn',
      usage: { input_tokens: 1, output_tokens: 1 },
    });
  };
  await generateText({
    model: createAnthropic({ apiKey: 'a-key', fetch })('claude-sonnet-4-5'),
    tools: { code: codeTool(open(t, { functions })) },
    prompt: 'Look at the screen.',
    stopWhen: stepCountIs(4),
  });
  assert.deepEqual(results[1][1].source, { type: 'base64', media_type: 'image/png', data: DATA });
  assert.match(results[2], /Result: 7/);
});

test('runsdk mcp passes on the image of an MCP server, and a file', async (t) => {
  const folder = scratch(t);
  const mcpServers = {
    everything: { command: process.execPath, args: [official('server-everything')], trusted: true },
  };
  writeFileSync(join(folder, 'mcp.json'), JSON.stringify({ mcpServers }));
  const client = new Client({ name: 'test', version: '1' });
  const args = ['mcp', '--config', 'mcp.json', '--store', 'runs.db'];
  await client.connect(new StdioClientTransport({ command: cli, args, cwd: folder }));
  t.after(() => client.close());
  const code = `[await everything.get_tiny_image(), new File(['%PDF-1.7\\n'], 'a b.pdf')]`;
  const { content } = await client.callTool({ name: 'execute', arguments: { code } });
  assert.deepEqual(
    content.map(({ type }) => type),
    ['text', 'image', 'resource'],
    content[0].text,
  );
  assert.ok(content[0].text.length < 1000);
  assert.equal(Buffer.from(content[1].data, 'base64').toString('latin1', 1, 4), 'PNG');
  assert.deepEqual(content[2].resource, {
    uri: 'attachment:///a%20b.pdf',
    mimeType: 'application/pdf',
    blob: PDF.toString('base64'),
  });
});
