import { scratchFolder } from '@hermes/testing';
import { expect, it } from 'vitest';
import { batchUser } from './batch-harness.js';
import { nodeSkill, startAgent } from './harness.js';

it("reads a spreadsheet's numbers, dates and flags by their column, or names the cell that it cannot", async () => {
  const properties = {
    amount: { anyOf: [{ type: 'number' }, { type: 'null' }] },
    due: { type: 'string', format: 'date' },
    urgent: { type: 'boolean' },
    size: { type: 'string', enum: ['small'] },
    code: { type: 'string' },
  };
  const skills = [
    scratchFolder(nodeSkill('pay', '(args) => args', { parameters: { type: 'object', properties } })),
  ];
  const user = batchUser(await startAgent({ skills }));
  const outcomes = async (csv: string): Promise<unknown[]> =>
    (await user.results(await user.submit(csv, { skill: 'pay' }))).map(
      ({ result, error }) => error?.message ?? result,
    );

  expect(
    await outcomes(
      'Amount;Due;Urgent;Size;Code\n1.200;02.11.2025;WAHR;Small;1.200\n(45,25);14.03.2025;0;;="007"',
    ),
  ).toEqual([
    { amount: 1200, due: '2025-11-02', urgent: true, size: 'small', code: '1.200' },
    { amount: -45.25, due: '2025-03-14', urgent: false, code: '007' },
  ]);
  expect(await outcomes('amount,due\n1.200,2/11/2025\n,3/14/2025\n,14-Mar-2025')).toEqual([
    { amount: 1.2, due: '2025-02-11' },
    { due: '2025-03-14' },
    { due: '2025-03-14' },
  ]);
  expect(await outcomes('amount\tdue\tcode\n1.200\n5 kg\n\t2/11/2025\n\t45730\n\t\t1.23457E+11')).toEqual([
    'line 2: "amount" is "1.200", which can be read two ways; write 1200 or 1.2000.',
    expect.stringMatching(/^line 3: "amount" is "5 kg", which is not a number/),
    expect.stringMatching(/^line 4: .* write "2025-02-11" or "2025-11-02"/),
    expect.stringMatching(/^line 5: .* YYYY-MM-DD/),
    expect.stringMatching(/^line 6: .* has lost digits/),
  ]);
});
