import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  classOf,
  fillReferences,
  fromWords,
  inOrder,
  intentOf,
  namesIn,
  planProblem,
  repairArguments,
  select,
  withoutStack,
} from './index.js';

const RESULT = {
  id: 7,
  text: 'abcdef',
  rows: [
    { city: 'Oslo', n: 1 },
    { city: 'Lima', n: 2 },
  ],
};

describe('paths and references', () => {
  test.each([
    ['', RESULT],
    ['.rows[0].city', 'Oslo'],
    ['#rows[-1].n', 2],
    ['rows.1.n', 2],
    ['rows[*].n', [1, 2]],
    ['rows[city="Lima"].n', [2]],
    ['rows[1:]', [RESULT.rows[1]]],
    ['text[1:][:2]', 'bc'],
  ])('"%s" selects its part', (path, part) => expect(select(RESULT, path)).toEqual(part));

  test.each(['nope', 'constructor', '__proto__', 'rows[5]', 'id.more', 'rows[0'])(
    '"%s" is refused',
    (path) => {
      expect(() => select(RESULT, path)).toThrow(/has no|not a path/);
    },
  );

  test("a whole reference keeps its type, and neither a result's text nor a template is expanded", () => {
    const args = { n: '{{result:a.id}}', list: ['No. {{ result:a.id }} for {{name}}'], text: '{{result:b}}' };
    expect(namesIn(args)).toEqual(['a', 'b']);
    const results = new Map<string, unknown>([
      ['a', RESULT],
      ['b', '{{result:a.text}}'],
    ]);
    expect(fillReferences(args, results)).toEqual({
      n: 7,
      list: ['No. 7 for {{name}}'],
      text: '{{result:a.text}}',
    });
  });
});

test('a plan is either refused for a cycle, or ordered whole with each step behind those that it needs', () => {
  const graphs = fc.array(fc.uniqueArray(fc.nat(5), { maxLength: 2 }), { minLength: 6, maxLength: 6 });
  const reaches = (graph, from, to, left = 6) =>
    left > 0 && graph[from].some((next) => next === to || reaches(graph, next, to, left - 1));
  const property = fc.property(graphs, (graph) => {
    const steps = graph.map((after, i) => ({ name: `s${i}`, after: after.map((n) => `s${n}`) }));
    const cyclic = graph.some((_, i) => reaches(graph, i, i));
    expect(planProblem(steps, []) !== undefined).toBe(cyclic);
    const order = inOrder(steps).map(({ name }) => name);
    if (!cyclic)
      for (const { name, after } of steps)
        expect(order.slice(0, order.indexOf(name))).toEqual(expect.arrayContaining(after));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

describe('repair', () => {
  const repaired = (value, property, files = []) =>
    repairArguments({ path: value }, { properties: { path: property } }, files);

  test.each([
    [' 1,200.5 ', { type: 'number' }, 1200.5],
    ['1,2', { type: 'number' }, '1,2'],
    ['007', { type: 'string' }, '007'],
    [42, { type: 'string' }, '42'],
    ['TRUE', { type: 'boolean' }, true],
    ['celsius', { enum: ['Celsius', 'Kelvin'] }, 'Celsius'],
    ['5th of March, 2026', { type: 'string', format: 'date' }, '2026-03-05'],
    ['2026年3月5日', { type: 'string', description: 'As YYYY-MM-DD' }, '2026-03-05'],
    ['25/12/2026', { format: 'date' }, '2026-12-25'],
    ['30 Feb 2026', { format: 'date' }, '30 Feb 2026'],
    ['March 5, 2026', { type: 'string' }, 'March 5, 2026'],
    ['2026/3/5 9:30 UTC', { format: 'date-time' }, '2026-03-05T09:30:00Z'],
    ['2026-03-05 09:30', { format: 'date-time' }, '2026-03-05 09:30'],
    [[{ N: '1' }], { items: { properties: { n: { type: 'integer' } } } }, [{ n: 1 }]],
  ])('%j under %j becomes %j', (value, property, expected) => {
    expect(repaired(value, property)).toEqual({ args: { path: expected }, doubts: new Map() });
  });

  test('a file name becomes its path in the workspace', () => {
    expect(repaired('Notes.md', {}, ['a/notes.md', 'a/my-notes.md', '.trash/1/a/notes.md']).args).toEqual({
      path: 'a/notes.md',
    });
    expect(repaired('./notes.md', {}, ['a/notes.md', 'notes.md']).args).toEqual({ path: 'notes.md' });
  });

  test.each([
    ['03/04/2026', { format: 'date' }, ['2026-03-04', '2026-04-03']],
    ['Mb', { enum: ['MB', 'mb'] }, ['MB', 'mb']],
    ['n.md', {}, ['a/n.md', 'b/n.md']],
  ])('%j could mean two things, and is left as it is', (value, property, choices) => {
    expect(repaired(value, property, ['a/n.md', 'b/n.md'])).toEqual({
      args: { path: value },
      doubts: new Map([['path', choices]]),
    });
  });

  test.each([
    [{ orderId: 1 }, { order_id: 1 }],
    [{ filename: 1 }, { path: 1 }],
    [{ adress: 1 }, { address: 1 }],
    [{ user_id: 1 }, { user_id: 1 }],
    [{ limits: 1 }, { limits: 1 }],
    [
      { file: 1, filename: 2 },
      { file: 1, filename: 2 },
    ],
    [
      { file: 1, path: 2 },
      { file: 1, path: 2 },
    ],
  ])('the fields %j become %j', (given, expected) => {
    const schema = {
      properties: { order_id: {}, path: {}, address: {}, id: {}, limit: {} },
      required: ['path', 'address', 'id'],
    };
    expect(repairArguments(given, schema).args).toEqual(expected);
  });

  test("a person's words become lists and truth values", () => {
    expect(fromWords('1，2, 3', { type: 'array', items: { type: 'integer' } })).toEqual([1, 2, 3]);
    expect(fromWords('No', { type: 'boolean' })).toBe(false);
  });
});

test('an error has a class, and no stack trace', () => {
  expect(['invalid_arguments', 'skill_failed', 'forbidden', 'overloaded'].map(classOf)).toEqual([
    'arguments',
    'environment',
    'rights',
    'transient',
  ]);
  expect(withoutStack(new Error('Broken').stack)).toBe('Error: Broken');
  expect(
    withoutStack('Traceback (most recent call last):\n  File "a.py", line 1, in x\n    y()\nKeyError: 1'),
  ).toBe('KeyError: 1');
  expect(withoutStack('Meet\n  at the station')).toBe('Meet\n  at the station');
});

test('a call reads as action, object, parameters and constraints', () => {
  expect(intentOf('flights', { required: ['to'] }, { to: 'Lima', seats: 2, max_price: 500 })).toEqual({
    action: 'flights',
    object: 'Lima',
    parametersJson: '{"seats":2}',
    constraintsJson: '{"max_price":500}',
  });
});
