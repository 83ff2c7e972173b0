import { readFileSync } from 'node:fs';
import { suiteThatNeeds } from '@hermes/testing';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { fillFolder, HostProcess, probeMachine, Scratch } from './index.js';

const vectors = JSON.parse(readFileSync(new URL('../vectors/protocol.json', import.meta.url), 'utf8'));

const HANDLERS = {
  node: {
    'main.mjs': `
      import { words } from './sibling.mjs';
      let count = 0;
      export const saveState = () => ({ count });
      export const restoreState = (state) => { count = state.count; };
      export default ({ do: what, value }, context) => ({
        echo: () => value, nothing() {}, context: () => context, later: async () => value, sibling: () => words,
        print() { console.log(value); return 'printed'; }, count: () => ++count, throw() { throw new Error(value); },
        big: () => 9007199254740993n, nan: () => NaN, set: () => new Set([1]), exit: () => process.exit(3), flood: () => 'x'.repeat(9 << 20),
        spin() { for (;;); },
      })[what]();`,
    'sibling.mjs': `export const words = 'from next door';`,
    'broken.mjs': 'export const notAHandler = 1;',
  },
  python: {
    'main.py': `
import sys
from sibling import words
state = {"count": 0}
def save_state(): return state
def restore_state(saved): state.update(saved)
def count():
    state["count"] += 1
    return state["count"]
def throw(text): raise ValueError(text)
def spin():
    while True: pass
async def later(value): return value
def run(args, context):
    value = args.get("value")
    return {"echo": lambda: value, "nothing": lambda: None, "context": lambda: context, "later": lambda: later(value),
        "sibling": lambda: words, "print": lambda: print(value, flush=True) or "printed", "count": count,
        "throw": lambda: throw(value), "nan": lambda: float("nan"), "set": lambda: {1}, "exit": lambda: sys.exit(3),
        "big": lambda: 9007199254740993, "flood": lambda: "x" * (9 << 20), "spin": spin}[args["do"]]()
`,
    'sibling.py': 'words = "from next door"',
    'broken.py': 'not_a_handler = 1',
  },
};

const scratch = new Scratch();
afterAll(() => scratch.close());
const signal = new AbortController().signal;

for (const wanted of ['bubblewrap', 'none']) {
  const { runner } = await probeMachine(scratch, wanted);
  for (const [language, files] of Object.entries(HANDLERS)) {
    const ending = language === 'node' ? 'mjs' : 'py';
    const start = async (name = 'main') => {
      const [skillFolder, workFolder] = [await scratch.newFolder(), await scratch.newFolder()];
      await fillFolder(
        skillFolder,
        Object.entries(files).map(([path, text]) => ({ path, content: Buffer.from(text) })),
      );
      const launch = { skillFolder, workFolder, startIn: 'skill', confine: true };
      const host = await HostProcess.start(
        runner,
        { language, file: `${name}.${ending}` },
        { launch, signal },
      );
      onTestFinished(() => host.stop());
      return host;
    };
    const needs = {
      'a sandbox': runner.name === wanted,
      Python: language === 'node' || runner.has('python3'),
    };

    suiteThatNeeds(needs, `the ${language} host (sandbox: ${wanted})`, () => {
      test.each(vectors.map((vector) => [vector.name, vector.steps]))('%s', async (_name, steps) => {
        const host = await start();
        for (const { call, request, result, error } of steps) {
          const reply = host.request(
            request ?? { op: 'call', arguments: call, context: { user: 'ada' } },
            signal,
          );
          if (error) await expect(reply).rejects.toThrow(new RegExp(error));
          else expect(await reply).toEqual(result);
        }
      });

      test('says so when the file holds no handler', async () => {
        await expect(start('broken')).rejects.toThrow(/the handler has no/);
      });

      test('ends a spinning handler when the call is aborted', async () => {
        const host = await start();
        const controller = new AbortController();
        const reply = host.request({ op: 'call', arguments: { do: 'spin' }, context: {} }, controller.signal);
        controller.abort(new Error('enough'));
        await expect(reply).rejects.toThrow('enough');
        expect(host.alive).toBe(false);
      });
    });
  }
}
