import { Readable } from 'node:stream';
import type { BatchService } from '@hermes/proto';
import type { Client } from '@hermes/rpc';
import { describe, expect, it } from 'vitest';
import { LOCAL_ADMIN } from '../identity/identity.js';
import type { Item } from './item.js';
import { submitBatch, type SubmitOptions } from './submit.js';

/** A service that only keeps what it is sent. */
function recorder(): { to: Parameters<typeof submitBatch>[0]; items: Item[]; steps: string[] } {
  const [items, steps]: [Item[], string[]] = [[], []];
  const batches = {
    createBatch: async () => ({ id: 'b', maxItems: 2500, parameters: ['city', 'max_days'] }),
    addItems: async (request: { items: Item[] }) => (steps.push('add'), items.push(...request.items)),
    startBatch: async () => (steps.push('start'), {}),
    cancelBatch: async () => steps.push('cancel'),
  } as unknown as Client<typeof BatchService>;
  return { to: { batches, call: { caller: LOCAL_ADMIN } }, items, steps };
}

/** Three bytes at a time, so that characters and line ends are split. */
async function read(input: string | Buffer, options: SubmitOptions = {}): Promise<Item[]> {
  const bytes = Buffer.from(input);
  const pieces = Array.from({ length: Math.ceil(bytes.length / 3) }, (_, i) =>
    bytes.subarray(i * 3, i * 3 + 3),
  );
  const { to, items } = recorder();
  await submitBatch(to, Readable.from(pieces), options);
  return items;
}

const prompts = (items: Item[]): unknown[] =>
  items.map(({ work }) => work?.case === 'prompt' && work.value.text);

describe('reading a batch', () => {
  const plain = 'id,prompt\na,"5 € in Köln, or\nless?"\nb,Café\n';
  const semicolons = 'Id;Prompt;\na;"5 € in Köln, or\nless?";\nb;Café;\n';
  const utf16 = Buffer.from(`\ufeff${semicolons.replaceAll(';', '\t').replaceAll('\n', '\r\n')}`, 'utf16le');
  it.each([
    ['plain', plain],
    ['with a mark and CRLF', `\ufeff${plain.replaceAll('\n', '\r\n')}`],
    ['with semicolons', `sep=;\n${semicolons}`],
    ['under a title, with empty rows', `Prompts, "May"\n,\n\n${plain}\n,\n`],
    ['with a space after each comma', 'id, prompt\na, "5 € in Köln, or\nless?"\nb, Café\n'],
    ['as UTF-16 with tabs', utf16],
    ['as big-endian UTF-16', Buffer.from(utf16).swap16()],
    ['in a code fence', `\`\`\`csv\n${plain}\`\`\`\n`],
    ["under a title that is a column's name", `Prompt\n\n${plain.replace('id', 'customId')}`],
    ['with its header twice', plain.replace('b,', '\ufeffid,prompt\nb,')],
  ])('reads a CSV %s', async (_name, input) => {
    const items = await read(input);
    expect(prompts(items)).toEqual(['5 € in Köln, or\nless?', 'Café']);
    expect(items.map(({ customId }) => customId)).toEqual(['a', 'b']);
  });

  it.each([
    ['a sentence that lists a column', ['first', 'Rank these: talent, skill, luck', 'last']],
    ["its column's name", ['first', 'prompt', 'last']],
  ])('keeps %s as a row of a file of one column', async (_name, rows) => {
    expect(prompts(await read(`prompt\n${rows.join('\n')}\n`))).toEqual(rows);
  });

  it('refuses a quote that runs on to a later row, but not one that is doubled', async () => {
    await expect(read('id,prompt\n1,"open\n2,b\n3,"c"\n')).rejects.toThrow('line 2: a quote is never closed');
    expect(prompts(await read('id,prompt\n1,"""Hi"",\nshe said"\n'))).toEqual(['"Hi",\nshe said']);
  });

  it('refuses a JSON array that was cut off', async () => {
    await expect(read('[\n{"prompt":"a"},\n{"prompt":"b"}\n')).rejects.toThrow('not valid JSON');
  });

  it('reads past a backslash in a comment', async () => {
    expect(prompts(await read('[\n// from C:\\Users\n{"prompt":"a // b"}\n]'))).toEqual(['a // b']);
  });

  it('reads Windows-1252 once it is named, and does not guess at it', async () => {
    const bytes = Buffer.from(semicolons.replace('€', '\x80'), 'latin1');
    expect(prompts(await read(bytes, { encoding: 'windows-1252' }))).toEqual([
      '5 € in Köln, or\nless?',
      'Café',
    ]);
    await expect(read(bytes)).rejects.toThrow(/line 2: .* give its encoding/);
    await expect(read(bytes, { encoding: 'ansi' })).rejects.toThrow('"ansi" is not an encoding');
  });

  it.each([
    '```jsonl\n// mine\n{"ID": "a", "Prompt": "Hi", "System": "Be brief.",},\n```',
    '\n[\n  {\n    "customId": "a", "prompt": "Hi", "system": "Be brief."\n  }\n]',
  ])('reads JSON written as %j', async (input) => {
    expect(await read(input)).toMatchObject([
      { line: 3, customId: 'a', work: { value: { text: 'Hi', instructions: 'Be brief.' } } },
    ]);
  });

  it('numbers the items of an array that is all on one line', async () => {
    expect((await read('[{"prompt":"a"},{"prompt":"b"}]')).map(({ line }) => line)).toEqual([1, 2]);
  });

  it('tells of a title that it left out, and of a column that is no parameter', async () => {
    const input = Readable.from([Buffer.from('Trips\ncity,Max days (net)\nOslo,3\n')]);
    expect((await submitBatch(recorder().to, input, { skill: 'weather' })).notices).toEqual([
      'The header is line 2; what is above it was left out.',
      'The column "Max days (net)" is passed on, though it is no parameter of weather.',
    ]);
  });

  it('does not take a footnote for a call with no arguments', async () => {
    await expect(read('id,city\n1,Oslo\nSource: us\n', { skill: 'weather' })).rejects.toThrow(
      /line 3: .* remark/,
    );
  });

  it('refuses an array that is too long to hold', async () => {
    const input = Readable.from([Buffer.from(`[${'"a",'.repeat(2 ** 20)}]`)]);
    await expect(submitBatch(recorder().to, input, {})).rejects.toThrow(/one JSON array/);
  });

  it('takes commas as text in a CSV of one column', async () => {
    expect(prompts(await read('prompt\nHello, you\n"a ""b"", c"\n'))).toEqual(['Hello, you', 'a "b", c']);
  });

  it("finds the header by a skill's parameters, below a title that names one", async () => {
    expect(await read('City\n\nid;City;Max days\n7;Oslo;3\n', { skill: 'weather' })).toMatchObject([
      {
        line: 4,
        customId: '7',
        cells: { City: 'Oslo', 'Max days': '3' },
        work: { value: { skillId: 'weather' } },
      },
    ]);
  });

  it('names every bad line, or keeps them as items', async () => {
    const lines = [
      '{"id":1,"prompt":"a"}',
      '',
      '{"prompt":',
      '{"skill":"s","args":{}}',
      '{"id":1,"prompt":"b"}',
      '"c"',
      '{"body":{"messages":[]}}',
    ];
    await expect(read(lines.join('\n'))).rejects.toThrow(
      /4 of 6 lines are bad.\nline 3: not one JSON.*\nline 4: .*"args".*\nline 5: .* line 1\nline 7: body.messages/,
    );
    const kept = await read(lines.join('\n'), { keepGoing: true });
    expect(prompts(kept)).toEqual(['a', false, false, false, 'c', false]);
  });

  it.each([
    ['id,prompt\na,"two\nlines"\nb,one, two\n', /line 4: it has 3 cells/],
    ['id,prompt\na,fine\nb,"open\nc,more\n', /line 3: a quote is never closed/],
    ['id,skill,n\na,pay,1\nTotal,pay,\n', /line 3: .* totals/],
    ['prompt,Prompt\na,b\n', /two columns/],
    ['question\nWhy?\n', /needs a header row/],
    ['skill,n,note\npay,1,500,\n', /line 2: it has 4 cells/],
    ['[\n  {"prompt": a}]', /line 2: not valid JSON/],
    ['PK\x03\x04\0\0', /not text/],
    ['prompt\n\n', /no items/],
    ['', /no items/],
  ])('refuses %j', (input, message) => expect(read(input)).rejects.toThrow(message));

  it('uploads as it reads, and takes back an input that turns out too long', async () => {
    const { to, steps } = recorder();
    function* endless(): Generator<Buffer> {
      for (let n = 0; n < 1e6; n++) yield Buffer.from(`{"prompt":"${'x'.repeat(100)}"}\n`);
    }
    await expect(submitBatch(to, Readable.from(endless()), {})).rejects.toThrow('batch.max_items');
    expect(steps).toEqual(['add', 'add', 'cancel']);
  });
});
