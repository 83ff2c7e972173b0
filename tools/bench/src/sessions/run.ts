import { modelCacheDir } from '@hermes/config';
import { DEFAULT_MODEL, LocalEmbedder } from '@hermes/embeddings';
import type { Benchmark, Figures } from '../benchmark.js';
import { cachedVectors } from '../routing/cached-vectors.js';
import { measureGrowth, measureSgdGrowth } from './growth.js';
import { measureRecall } from './recall.js';
import { measureTurnTime } from './turn-time.js';

/** `sessions [growth|sgd|time|recall …] [--fit]`; with no part named, all of them. */
export const run: Benchmark = async ({ data, args }) => {
  const fit = args.includes('--fit');
  const parts: Record<string, () => Promise<Figures>> = {
    growth: measureGrowth,
    sgd: () => measureSgdGrowth(data()),
    time: measureTurnTime,
    async recall() {
      const live = new LocalEmbedder({
        model: DEFAULT_MODEL,
        cacheDir: modelCacheDir(process.env),
        hubUrl: process.env.HF_ENDPOINT,
      });
      const cached = cachedVectors([]).embedder;
      return measureRecall(data(), { cached, live }, fit).finally(() =>
        Promise.all([cached.close(), live.close()]),
      );
    },
  };
  const named = fit ? ['recall'] : args;
  const unknown = named.find((name) => !Object.hasOwn(parts, name));
  if (unknown)
    throw new Error(
      `"${unknown}" is no part of this benchmark. The parts are ${Object.keys(parts).join(', ')}.`,
    );
  if (named.length === 0) data();

  const figures: Figures = { model: 'scripted' };
  for (const name of named.length > 0 ? named : Object.keys(parts)) {
    console.error(`Measuring ${name}…`);
    Object.assign(figures, await parts[name]?.());
  }
  return figures;
};
