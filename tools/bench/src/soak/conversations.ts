import { runSkill, type Move, type SeenRequest } from '@hermes/scripted-model';
import type { Load } from './load.js';
import type { Publisher } from './publisher.js';

const TURNS = 3;
const BATCH_ITEMS = 10;
/** Past `memory.session_ttl_seconds`. */
const AWAY_SECONDS = 15;
/** Past `sessions.purge_after_seconds`, and two of the planner's rounds. */
const GONE_SECONDS = 130;
const ALL_WELL = 'Succeeded.';

/** Calls the skill that it is asked to, and says whether that ran. A side call, which has no tools, gets an empty list. */
export function modelsMove({ messages, tools }: SeenRequest): Move {
  if (!tools?.length) return '[]';
  const { role, content } = messages.at(-1) ?? {};
  if (role === 'user') return runSkill(/Please use (\S+) now/.exec(content ?? '')?.[1] ?? '');
  return /edition_\d+_ran/.test(content ?? '') ? ALL_WELL : `Failed: ${content}`;
}

/** One session's life. A third are deleted; the rest are left to expire, some after coming back once. */
export async function converse(load: Load, skills: Publisher, n: number): Promise<void> {
  const [id, { counts }] = [`soak-${n}`, load];
  const path = `/v1/sessions/${id}`;
  async function turn(): Promise<void> {
    const messages = [{ role: 'user', content: `Please use ${skills.pick()} now, for order ${n}.` }];
    const body = JSON.stringify({ stream: n % 2 === 0, messages });
    const text = await load.demand('POST', '/v1/chat/completions', body, { 'x-session-id': id });
    if (!text.includes(ALL_WELL)) throw new Error(`A turn of ${id} went wrong: ${text.slice(0, 2000)}`);
    counts.turns++;
  }

  if (n % 4 === 0) {
    await load.demand('PUT', `${path}/files/order.json`, JSON.stringify({ order: n }));
    counts.files++;
  }
  for (let i = 0; i < TURNS; i++) await turn().then(() => load.wait(1));
  if (n % 3 === 0) {
    await load.demand('DELETE', path);
    return void counts.deleted_sessions++;
  }
  if (n % 5 === 0) {
    await load.wait(AWAY_SECONDS).then(turn);
    const { turn_count: kept } = JSON.parse(await load.demand('GET', path)) as { turn_count: number };
    if (kept !== TURNS + 1) throw new Error(`${id} came back, and has ${kept} turns.`);
    counts.resumed_sessions++;
  }
  await load.wait(GONE_SECONDS);
  await load.until(`${id} to expire`, 60, async () => (await load.send('GET', path)).status === 404);
  counts.expired_sessions++;
}

/** Half prompts, and half direct calls. */
export async function runBatch(load: Load, skills: Publisher, n: number): Promise<void> {
  const lines = Array.from({ length: BATCH_ITEMS }, (_, i) =>
    JSON.stringify(i % 2 ? { skill: skills.pick() } : { prompt: `Please use ${skills.pick()} now.` }),
  );
  const { id } = JSON.parse(await load.demand('POST', '/v1/batches', lines.join('\n'))) as { id: string };
  await load.until(`batch ${n} to succeed`, 120, async () => {
    const results = (await load.demand('GET', `/v1/batches/${id}/results`)).split('\n');
    return results.filter((line) => line.includes(ALL_WELL) || line.includes('_ran')).length === BATCH_ITEMS;
  });
  load.counts.batch_items += BATCH_ITEMS;
}
