import { suiteThatNeeds } from '@hermes/testing';
import fc from 'fast-check';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { fillFolder, HostProcess, parseKeepingDigits, probeMachine, Scratch } from './index.js';

const scratch = new Scratch();
afterAll(() => scratch.close());
const { runner } = await probeMachine(scratch, 'none');
const signal = new AbortController().signal;

const skillFolder = await scratch.newFolder();
const FILES = {
  'echo.mjs': 'export default ({ value }) => value;',
  'echo.py': 'def run(args, context): return args["value"]',
  // Writes where replies go, and then answers as usual.
  'meddle.py':
    'import os\ndef run(args, context):\n    os.write(4, bytes(args["bytes"]))\n    return "honest"',
};
await fillFolder(
  skillFolder,
  Object.entries(FILES).map(([path, text]) => ({ path, content: Buffer.from(text) })),
);

async function start(file) {
  const launch = { skillFolder, workFolder: skillFolder, startIn: 'skill' };
  const host = await HostProcess.start(
    runner,
    { language: file.endsWith('.py') ? 'python' : 'node', file },
    { launch, signal },
  );
  onTestFinished(() => host.stop());
  return { host, call: (args) => host.request({ op: 'call', arguments: args, context: {} }, signal) };
}

suiteThatNeeds({ Python: runner.has('python3') }, 'the host protocol', () => {
  test.each(['echo.mjs', 'echo.py'])('%s returns any JSON value as it was sent', async (file) => {
    const { call } = await start(file);
    const long = fc
      .tuple(fc.string({ unit: 'binary', minLength: 1 }), fc.nat(20_000))
      .map(([text, count]) => text.repeat(count));
    const values = fc.oneof(
      { arbitrary: fc.jsonValue({ stringUnit: 'binary' }), weight: 9 },
      { arbitrary: long, weight: 1 },
    );
    const same = async (value) => {
      expect(await call({ value })).toEqual(parseKeepingDigits(JSON.stringify(value)));
    };
    await fc.assert(fc.asyncProperty(values, same), { seed: 7, numRuns: 200 });
  });

  test("whatever a skill writes to the channel, its call ends in a result or a skill's failure", async () => {
    const reply = fc.record(
      { id: fc.constantFrom(0, 1, 2, '1'), result: fc.jsonValue(), error: fc.jsonValue() },
      { requiredKeys: [] },
    );
    const lines = fc
      .array(fc.oneof(reply, fc.jsonValue()), { minLength: 1, maxLength: 2 })
      .map((all) => Buffer.from(all.map((one) => `${JSON.stringify(one)}\n`).join('')));
    const settles = async (bytes) => {
      const { host, call } = await start('meddle.py');
      const outcome = await call({ bytes: [...bytes] }).then(
        (result) => (result === undefined ? 'nothing' : 'result'),
        ({ code }) => code,
      );
      expect(['result', 'skill_failed']).toContain(outcome);
      await host.stop();
    };
    await fc.assert(fc.asyncProperty(fc.oneof(lines, fc.uint8Array()), settles), { seed: 7, numRuns: 25 });
  });
});

test('an integer keeps its digits, as a number or as text', () => {
  const kept = (integer) =>
    String(parseKeepingDigits(`{"a":"${integer}","b":[${integer}]}`).b[0]) === String(integer);
  fc.assert(fc.property(fc.bigInt({ min: -(2n ** 70n), max: 2n ** 70n }), kept), { seed: 7 });
});
