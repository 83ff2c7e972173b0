import { expect, it } from 'vitest';
import { withRecentQueries } from './recent-queries.js';

it("runs the model once for a turn's request, and gives each caller a vector of its own", async () => {
  const asked: string[] = [];
  const embedder = withRecentQueries({
    model: 'lengths',
    embed: async (texts) => texts.map((text) => (asked.push(text), Float32Array.of(text.length))),
    close: async () => {},
  });
  (await embedder.embed(['request', 'part'], { kind: 'query' }))[0]!.fill(0);
  const vectors = await embedder.embed(['a', 'request', 'bb'], { kind: 'query', background: true });
  await embedder.embed(['request'], { kind: 'skill' });
  expect(vectors.map(([value]) => value)).toEqual([1, 7, 2]);
  expect(asked).toEqual(['request', 'part', 'a', 'bb', 'request']);
});
