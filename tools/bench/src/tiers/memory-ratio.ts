import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { freePort } from '@hermes/services';
import { round, type Figures } from '../benchmark.js';
import { until } from './publishing-hsr.js';
import { withPublished, type Servers } from './servers.js';

const SKILLS = 100;
const BUDGET_MB = 256;
/** With the interpreter's own few, a skill takes about 50 MB. */
const BALLAST_MB = 44;
const SAMPLE_MS = 25;
const CLI = resolve(import.meta.dirname, '../../../../dist/cli/main.js');

function heavySkill(n: number): Record<string, string> {
  const [language, file, code] =
    n % 2 === 0
      ? [
          'node',
          'main.mjs',
          `const held = Buffer.alloc(${BALLAST_MB} << 20, ${n + 1}); export default () => held.length;`,
        ]
      : [
          'python',
          'main.py',
          `held = bytes([${n}]) * (${BALLAST_MB} << 20)\ndef run(args, context): return len(held)`,
        ];
  const manifest = {
    name: `heavy-${n}`,
    description: 'Holds memory.',
    effect: 'read',
    run: { [language]: file },
  };
  return { 'skill.yaml': JSON.stringify(manifest), [file]: code };
}

/** The memory of 100 heavy skills under a budget, over that of all of them loaded. */
export function measureMemoryRatio(): Promise<Figures> {
  return withPublished(
    Array.from({ length: SKILLS }, (_, n) => heavySkill(n)),
    async (servers) => {
      const bounded = await callEach(servers, BUDGET_MB);
      const all = await callEach(servers, 1_000_000);
      return {
        memory_ratio: round(bounded.peakMb / all.peakMb),
        memory_bounded_mb: round(bounded.peakMb, 0),
        memory_all_loaded_mb: round(all.peakMb, 0),
        executor_baseline_mb: round(bounded.baselineMb, 0),
      };
    },
  );
}

/** The peak of the server and all its sandboxes, over the server's own memory before the first call. */
async function callEach(servers: Servers, budgetMb: number): Promise<{ baselineMb: number; peakMb: number }> {
  const port = await freePort();
  const env = {
    ...servers.env,
    PATH: process.env.PATH,
    HERMES_MEMORY_LAYER_MAX_SIZE_MB: String(budgetMb),
    HERMES_SKILL_ROUTER_MATCHING_ALGORITHM: 'keyword',
    HERMES_LOGGING_LEVEL: 'warn',
  };
  const dataDir = servers.newDataDir();
  const server = spawn(process.execPath, [CLI, 'serve', '--port', String(port), '--data-dir', dataDir], {
    env,
    cwd: dataDir,
    stdio: ['ignore', 2, 2],
  });
  const megabytes = (): number => treeKilobytes(server.pid ?? 0) / 1024;
  let sampler: NodeJS.Timeout | undefined;
  try {
    await until(
      'the server',
      100,
      async () => (await fetch(`http://127.0.0.1:${port}/readyz`).catch(() => {}))?.ok,
    );
    const baselineMb = megabytes();
    let peak = 0;
    // With all loaded the peak is at the end, and each look at a hundred sandboxes would take long.
    if (budgetMb === BUDGET_MB) sampler = setInterval(() => (peak = Math.max(peak, megabytes())), SAMPLE_MS);
    for (let n = 0; n < SKILLS; n++) {
      const body = JSON.stringify({ skill: `heavy-${n}` });
      const response = await fetch(`http://127.0.0.1:${port}/v1/skills/run`, {
        method: 'POST',
        body,
        headers: { 'content-type': 'application/json' },
      });
      const text = await response.text();
      if (!response.ok) throw new Error(text);
    }
    return { baselineMb, peakMb: Math.max(peak, megabytes()) - baselineMb };
  } finally {
    clearInterval(sampler);
    if (server.kill()) await once(server, 'exit');
  }
}

/** Proportional set size, read from the kernel and not from the runtime's own accounts. */
function treeKilobytes(pid: number): number {
  try {
    const own = Number(/^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))?.[1] ?? 0);
    const lists = readdirSync(`/proc/${pid}/task`).map((task) =>
      readFileSync(`/proc/${pid}/task/${task}/children`, 'utf8'),
    );
    return lists
      .join(' ')
      .split(' ')
      .filter(Boolean)
      .reduce((sum, child) => sum + treeKilobytes(Number(child)), own);
  } catch {
    return 0; // It ended meanwhile.
  }
}
