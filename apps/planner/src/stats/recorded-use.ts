import { create } from '@bufbuild/protobuf';
import { RecordedUseSchema, type RecordedUse } from '@hermes/proto';
import { STAGES, type KeptSegment, type StageRecord } from '@hermes/tracing';
import type { Parts } from '../parts.js';
import { savingsOf, type Spending } from './savings.js';

const SKILLS_LISTED = 20;

/** The figures of some traces, which come newest first. */
export async function recordedUse(
  { platform, catalog }: Parts,
  segments: KeptSegment[],
): Promise<RecordedUse> {
  const all = segments.flatMap(({ stages }) => stages);
  const byName = groupBy(all, ({ name }) => name);
  const calls = byName.get('skill') ?? [];
  const from = (tier: string): number => calls.filter(({ attributes }) => attributes.tier === tier).length;
  const total = (key: string): number =>
    all.reduce((sum, { attributes }) => sum + (Number(attributes[key]) || 0), 0);
  const spending = segments.flatMap(({ team, stages }): [string, Spending][] => {
    const { model_calls: modelCalls, skill_tokens: skillTokens } = stages.at(-1)?.attributes ?? {};
    return modelCalls
      ? [[team, { prompts: Math.max(1, Number(modelCalls)), skillTokens: Number(skillTokens) }]]
      : [];
  });
  return create(RecordedUseSchema, {
    since: segments.at(-1)?.stages.at(-1)?.startedAt,
    turns: byName.get('turn')?.length,
    ...{ memoryCalls: from('memory'), cacheCalls: from('cache'), storeCalls: from('store') },
    promptTokens: total('prompt_tokens'),
    cachedTokens: total('cached_tokens'),
    savedTokens: total('saved_tokens') + (await savingsOf(platform).of(catalog, spending)),
    stages: STAGES.filter((name) => byName.has(name)).map((name) => {
      const stages = byName.get(name) ?? [];
      const times = stages.map(({ milliseconds }) => milliseconds).sort((a, b) => a - b);
      const [p50Ms, p95Ms, p99Ms] = [0.5, 0.95, 0.99].map(
        (share) => times[Math.ceil(share * times.length) - 1],
      );
      return { name, count: times.length, failures: failuresIn(stages), p50Ms, p95Ms, p99Ms };
    }),
    skills: [...groupBy(calls, ({ attributes }) => attributes.skill ?? '')]
      .map(([id, stages]) => ({ id, calls: stages.length, failures: failuresIn(stages) }))
      .sort((a, b) => b.calls - a.calls)
      .slice(0, SKILLS_LISTED),
  });
}

function failuresIn(stages: StageRecord[]): number {
  return stages.filter(({ error }) => error).length;
}

export function groupBy<Item, Key>(items: Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}
