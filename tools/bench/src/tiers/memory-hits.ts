import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { refOf } from '@hermes/context';
import { Tier, type CallOutcome } from '@hermes/proto';
import { runSkill, startScriptedModel, type Move } from '@hermes/scripted-model';
import { ADMIN } from '../agent.js';
import { mean, readJsonLines, round, type Figures } from '../benchmark.js';
import { publishedSkills, withAgent, withPublished, type Servers } from './servers.js';

const SETS = ['sgd', 'bfcl-multi-turn', 'acebench-zh'];
const DIALOGUES = 40;
const MODEL_MS = 300;
const MB = 2 ** 20;

interface Dialogue {
  id: string;
  turns: { user: string; assistant?: string; expected: string[] }[];
}

interface Tool {
  id: string;
  description: string;
  parameters?: object;
}

/** How often a skill is ready when it is called, with room for a fifth of the catalog. */
export async function measureHitRates(data: string): Promise<Figures> {
  const figures: Figures = {};
  const all: Record<string, number[]> = {};
  for (const set of SETS) {
    const tools = readJsonLines<Tool>(join(data, 'dialogues', set, 'catalog.jsonl'));
    const dialogues = readJsonLines<Dialogue>(join(data, 'dialogues', set, 'dev.jsonl')).slice(0, DIALOGUES);
    const found = await withPublished(tools.map(runnable), (servers) => measureSet(servers, dialogues));
    console.error(`${set}: ${JSON.stringify(found)}`);
    for (const [name, value] of Object.entries(found)) (all[name] ??= []).push(value);
    for (const name of ['memory_hit_rate', 'lru_hit_rate'])
      figures[`${name}_${set.replaceAll('-', '_')}`] = found[name] ?? NaN;
  }
  const overSets = ['memory_hit_rate', 'lru_hit_rate', 'store_rate', 'prewarms_wasted_share'];
  return { ...Object.fromEntries(overSets.map((name) => [name, round(mean(all[name] ?? []))])), ...figures };
}

/** Many labelled turns have no arguments yet, so none is required. The router still sees the parameters. */
function runnable({ id, description, parameters }: Tool): Record<string, string> {
  const manifest = {
    name: id,
    description,
    parameters: { ...parameters, required: [] },
    effect: 'read',
    run: { node: 'main.mjs' },
  };
  return { 'skill.yaml': JSON.stringify(manifest), 'main.mjs': 'export default () => ({ ok: true });' };
}

async function measureSet(servers: Servers, dialogues: Dialogue[]): Promise<Record<string, number>> {
  const { room, budgetMb } = await calibrate(servers);
  const budget = { HERMES_MEMORY_LAYER_MAX_SIZE_MB: String(budgetMb) };
  const ours = await replay(servers, dialogues, MODEL_MS, budget);
  // With nothing started ahead, the model's time changes nothing.
  const lru = await replay(servers, dialogues, 0, {
    ...budget,
    HERMES_MEMORY_LAYER_EVICTION_POLICY: 'lru',
    HERMES_MEMORY_LAYER_PREWARM: 'false',
    HERMES_SKILL_ROUTER_MATCHING_ALGORITHM: 'keyword',
  });
  const hitRate = (calls: CallOutcome[]): number =>
    round(mean(calls.map(({ tier }) => Number(tier === Tier.MEMORY))));
  return {
    calls: ours.calls.length,
    room,
    mean_sandboxes: round(ours.meanSandboxes, 1),
    memory_hit_rate: hitRate(ours.calls),
    lru_hit_rate: hitRate(lru.calls),
    store_rate: round(ours.storeReads / ours.calls.length),
    prewarms_wasted_share: round(ours.wasted),
  };
}

/** Runs a fifth of the skills from the store, to learn what they take, and then fills the cache with the rest. */
function calibrate(servers: Servers): Promise<{ room: number; budgetMb: number }> {
  const env = {
    HERMES_MEMORY_LAYER_MAX_SIZE_MB: '1000000',
    HERMES_SKILL_ROUTER_MATCHING_ALGORITHM: 'keyword',
  };
  return withAgent(servers, env, async (agent) => {
    const { planner, executor } = agent;
    const skills = await publishedSkills(agent);
    const room = Math.floor(skills.length / 5);
    for (const { id } of skills.slice(0, room)) await planner.runSkill({ skillId: id }, ADMIN);
    // The first ones were measured while few shared their pages. A second call has them measured again.
    for (const { id } of skills.slice(0, room)) await planner.runSkill({ skillId: id }, ADMIN);
    await setTimeout(1000);
    const { residentBytes } = await executor.getTierStats({}, ADMIN);
    for (const skill of skills) await executor.readSkill({ skill: refOf(skill) }, ADMIN);
    return { room, budgetMb: residentBytes / MB };
  });
}

/** The model calls each of a turn's labelled skills in order, one a step, whatever the router said. */
async function replay(servers: Servers, dialogues: Dialogue[], modelMs: number, env: Record<string, string>) {
  let moves: Move[] = [];
  const model = await startScriptedModel(() => setTimeout(modelMs, moves.shift() ?? 'Done.'));
  try {
    return await withAgent(servers, { ...model.env, ...env, HERMES_AGENT_MAX_STEPS: '20' }, async (agent) => {
      const calls: CallOutcome[] = [];
      const sandboxes: number[] = [];
      for (const { id, turns } of dialogues) {
        for (const { user: text, assistant, expected } of turns) {
          moves = [...expected.map((skill) => runSkill(skill)), assistant || 'Done.'];
          const made = await agent.ask({ sessionId: id, user: id, text });
          if (made.filter(({ failure }) => !failure).length !== expected.length)
            throw new Error(`A call failed in ${id}: ${text}`);
          calls.push(...made);
          sandboxes.push((await agent.executor.getTierStats({}, ADMIN)).sandboxes);
        }
      }
      const { storeReads, prewarmed, prewarmsWasted } = await agent.executor.getTierStats({}, ADMIN);
      return {
        calls,
        storeReads,
        wasted: prewarmsWasted / Math.max(prewarmed, 1),
        meanSandboxes: mean(sandboxes),
      };
    });
  } finally {
    await model.close();
  }
}
