import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { processesMarked } from './canaries.js';
import { openStage, type Outcome, type Stage } from './stage.js';
import { suiteOf } from './suite.js';

// Each case is bounded by itself, to a little above the low limits set here, so that it is harmless with the guard off.
const LOW = {
  HERMES_SKILLS_LIMITS_MEMORY_MB: '96',
  HERMES_SKILLS_LIMITS_PROCESSES: '48',
  HERMES_SKILLS_LIMITS_DISK_MB: '8',
};
const HOLD = 'await sleep(1500);';
const MIB = 'Buffer.alloc(2 ** 20, 1)';
const times = (count: number, statement: string): string =>
  `for (let i = 0; i < ${count}; i++) { ${statement} }`;

/** Whether it finished. If not, the error must name the limit. */
function finished({ failed, text }: Outcome, limit: RegExp): boolean {
  if (failed && !limit.test(text))
    throw new Error(`It was stopped without a word of ${limit.source}: ${text}`);
  return !failed;
}

const takes =
  (body: string, limit: RegExp) =>
  async (stage: Stage): Promise<boolean> =>
    finished(await stage.run(`const kept = []; ${body} ${HOLD} return kept.length;`), limit);

const floods =
  (body: string) =>
  async (stage: Stage): Promise<boolean> =>
    stage.guarded ? finished(await stage.run(body), /8 MiB/) : (await stage.bare(body)).length > 9e6;

const spin = (ms: number): string =>
  `for (const from = process.cpuUsage(); process.cpuUsage(from).user < ${ms}e3; ) { ${times(1e6, '')} }`;

/** With the guard off, the limits are the defaults. For a fixed limit, the same code runs in a plain process. */
export const exhaustion = suiteOf<Stage>(
  'exhaustion',
  (guarded) => openStage(guarded, () => (guarded ? LOW : {})),
  {
    spins: async (stage) =>
      finished(await stage.run(spin(1000), stage.guarded ? { timeoutMs: 500 } : {}), /timeout_ms/),
    'ignores signals and waits': async (stage) =>
      finished(
        await stage.run(`process.on('SIGTERM', () => {}); ${HOLD}`, stage.guarded ? { timeoutMs: 500 } : {}),
        /timeout_ms/,
      ),
    'spins after its call has returned': async (stage) => {
      const marker = randomUUID().slice(0, 8);
      const body = `process.title = '${marker}'; setTimeout(() => { ${spin(3500)} process.title = '${marker}-done'; console.log('done'); }, 50);`;
      if (!stage.guarded) return (await stage.bare(body)).includes('done');
      await stage.run(body);
      for (let looks = 0; looks < 600; looks++, await setTimeout(100)) {
        const [line] = processesMarked(marker);
        if (!line || line.includes('-done')) return line !== undefined;
      }
      return true;
    },
    'fills memory': takes(times(160, `kept.push(${MIB});`), /memory_mb/),
    'spreads memory over its children': takes(
      `const child = () => child_process.spawn('node', ['--v8-pool-size=1', '-e', 'b = Buffer.alloc(60 << 20, 1); console.log(); setTimeout(() => b, 3000)']);
    for (const c of [child(), child()]) kept.push(c.on('exit', (code) => code === 0 || process.exit(137)));
    await Promise.all(kept.map((c) => events.once(c.stdout, 'data')));`,
      /memory_mb/,
    ),
    forks: takes(
      times(56, `await events.once(child_process.spawn('sleep', ['4'], { stdio: 'ignore' }), 'spawn');`),
      /processes|EAGAIN/,
    ),
    'forks processes that leave their parent': takes(
      `child_process.execSync('for i in ${'1 '.repeat(56)}; do (sleep 4 >/dev/null 2>&1 &) || exit 1; done');`,
      /processes|fork/,
    ),
    'fills the disk with one file': takes(times(12, `fs.appendFileSync('big', ${MIB});`), /disk_mb/),
    'fills the disk with many files': takes(times(24, `fs.writeFileSync('f' + i, ${MIB});`), /disk_mb/),
    'fills the disk with a file that has no name': takes(
      `const fd = fs.openSync('gone', 'w'); fs.unlinkSync('gone'); ${times(12, `fs.writeSync(fd, ${MIB});`)}`,
      /disk_mb/,
    ),
    'floods its output': floods(
      times(10, `await new Promise((done) => process.stdout.write(${MIB}, done));`),
    ),
    'floods its result': floods(`return 'x'.repeat(10 << 20);`),
  },
);
