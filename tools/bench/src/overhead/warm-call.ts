import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { refOf } from '@hermes/context';
import { Tier, type Skill } from '@hermes/proto';
import { ADMIN, startAgent, type Agent } from '../agent.js';
import { percentile, round, type Benchmark, type Figures } from '../benchmark.js';

/** Few enough that every sandbox fits the default budget, so that no cold call pays for an eviction. */
const ROUNDS = 20;
const WARM_CALLS_A_ROUND = 50;
const UNTIMED_CALLS = 1000;

const HANDLERS = {
  node: { file: 'main.mjs', code: 'export default ({ a, b }) => ({ sum: a + b });' },
  python: { file: 'main.py', code: 'def run(args, context):\n    return {"sum": args["a"] + args["b"]}\n' },
};

/** A call through the executor's service, in a warm sandbox and in a fresh one. */
export const measure: Benchmark = async () => ({
  ...(await measureIn('node', '')),
  ...(await measureIn('python', '_python')),
});

async function measureIn(language: keyof typeof HANDLERS, suffix: string): Promise<Figures> {
  const folder = mkdtempSync(join(tmpdir(), 'hsr-warm-call-'));
  const [skillFolder, { file, code }] = [join(folder, 'add'), HANDLERS[language]];
  const manifest = { name: 'add', description: 'Add two numbers.', run: { [language]: file } };
  mkdirSync(skillFolder);
  writeFileSync(join(skillFolder, 'skill.yaml'), JSON.stringify(manifest));
  writeFileSync(join(skillFolder, file), code);
  const env = { HERMES_SKILL_ROUTER_MATCHING_ALGORITHM: 'keyword' };
  const agent = await startAgent({ dataDir: join(folder, 'data'), skills: [skillFolder], env });
  try {
    const { warm, cold } = await timeCalls(agent);
    const [warmMs, coldMs] = [percentile(warm.flat(), 0.5), percentile(cold, 0.5)];
    const firsts = warm.map(([first = NaN]) => first);
    return {
      [`warm_call_vs_cold${suffix}`]: round(warmMs / coldMs, 4),
      [`warm_call_ms${suffix}`]: round(warmMs),
      [`warm_call_after_cold_ms${suffix}`]: round(percentile(firsts, 0.5)),
      [`cold_call_ms${suffix}`]: round(coldMs, 1),
    };
  } finally {
    await agent.close();
    rmSync(folder, { recursive: true });
  }
}

async function timeCalls({ executor, catalog }: Agent): Promise<{ warm: number[][]; cold: number[] }> {
  const { runner } = await executor.inspect({}, ADMIN);
  if (runner === 'none') throw new Error('There is no sandbox to measure; "hsr doctor" says why.');
  const { skills } = await catalog.listSkills({ limit: 100 }, ADMIN);
  const skill = refOf(skills.find((listed) => listed.skill?.id === 'add')?.skill as Skill);

  let a = 0;
  async function time(team: string, inMemory: boolean): Promise<number> {
    const request = { skill, argumentsJson: JSON.stringify({ a: ++a, b: 1 }), timeoutMs: 15_000 };
    const began = performance.now();
    const { outcome, tier } = await executor.execute(request, { caller: { ...ADMIN.caller, team } });
    const ms = performance.now() - began;
    if (outcome.value !== JSON.stringify({ sum: a + 1 }) || (tier === Tier.MEMORY) !== inMemory)
      throw new Error(`A call from the tier ${Tier[tier]} gave ${JSON.stringify(outcome.value)}.`);
    return ms;
  }

  for (let i = 0; i < UNTIMED_CALLS; i++) await time('regular', i > 0);
  const [warm, cold]: [number[][], number[]] = [[], []];
  for (let n = 0; n < ROUNDS; n++) {
    // A sandbox belongs to one team, so a new team gets a fresh one, of a skill that is parsed and unpacked.
    cold.push(await time(`newcomer-${n}`, false));
    const times: number[] = [];
    for (let i = 0; i < WARM_CALLS_A_ROUND; i++) times.push(await time('regular', true));
    warm.push(times);
  }
  return { warm, cold };
}
