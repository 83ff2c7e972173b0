import { APPS } from '@hermes/cluster';
import { percentile, round, type Figures } from '../benchmark.js';
import { heapMb, WITH_HEAP_PROBE } from '../soak/heap.js';
import { chat, cpuMs, residentMb, withRig, type Rig } from './setup.js';

const SESSIONS = 500;
const TURNS = 3;
const WAVES = 24;
const WAVES_A_READING = 6;
const times = <T>(count: number, make: (i: number) => T): T[] =>
  Array.from({ length: count }, (_, i) => make(i));

/** 500 streaming sessions at once, on two replicas of each app; then what a turn costs each process. */
export function scaleSessions(): Promise<Figures> {
  return withRig({ replicas: 2 }, async (rig) => {
    rig.latency.ms = 2000;
    const errors = await converse(rig, 'many', SESSIONS, TURNS);
    rig.latency.ms = 0;
    return { sessions: SESSIONS, session_errors: errors, ...(await costs(rig)) };
  });
}

/** Returns the number of turns that failed. Each turn of a session goes to the other gateway. */
async function converse({ cluster }: Rig, name: string, sessions: number, turns: number): Promise<number> {
  const { gateway } = cluster.apps;
  let errors = 0;
  await Promise.all(
    times(sessions, async (i) => {
      for (let turn = 0; turn < turns; turn++) {
        const { ok } = await chat(gateway[(i + turn) % gateway.length]?.url ?? '', `${name}-${i}`, i % 4);
        if (!ok) errors++;
      }
    }),
  );
  return errors;
}

async function costs(rig: Rig): Promise<Figures> {
  const { apps, redis, postgres, store } = rig.cluster;
  const pids = {
    ...Object.fromEntries(APPS.map((app) => [app.replace('-', '_'), apps[app].map(({ pid }) => pid)])),
    ...{ redis: [redis.pid()], postgres: [postgres.pid()], store: [store.pid()] },
  };
  const spent = (): number[] =>
    Object.values(pids).map((all) => all.reduce((sum: number, pid) => sum + cpuMs(pid), 0));
  const [sessions, turns, before] = [40, 25, spent()];
  const errors = await converse(rig, 'cost', sessions, turns);
  if (errors > 0) throw new Error(`${errors} turns failed.`);
  const after = spent();
  const perTurn = (i: number): number => round(((after[i] ?? 0) - (before[i] ?? 0)) / (sessions * turns), 2);
  return Object.fromEntries(Object.keys(pids).map((name, i) => [`cpu_ms_per_turn_${name}`, perTurn(i)]));
}

/** Waves of ten times as many requests as the gateway takes, while the model is slow. */
export function overload(): Promise<Figures> {
  const capacity = 100;
  const env = { HERMES_SERVER_MAX_REQUESTS: `${capacity}`, NODE_OPTIONS: WITH_HEAP_PROBE };
  return withRig({ env }, async ({ cluster, latency }) => {
    latency.ms = 3000;
    const [refusedMs, servedMs] = [[], []] as [number[], number[]];
    const apps = [...cluster.apps.gateway, ...cluster.apps.planner];
    const memory: Figures = {};
    let others = 0;
    for (let wave = 1; wave <= WAVES; wave++) {
      await Promise.all(
        times(10 * capacity, async (i) => {
          const began = performance.now();
          const { ok, response } = await chat(cluster.url, `wave-${wave}-${i}`);
          if (ok) servedMs.push(performance.now() - began);
          else if (response?.status === 503 && response.headers.has('retry-after'))
            refusedMs.push(performance.now() - began);
          else others++;
        }),
      );
      if (wave % WAVES_A_READING > 0) continue;
      memory[`overload_mb_wave_${wave}`] = apps.reduce((sum, { pid }) => sum + residentMb(pid), 0);
      const heaps = await Promise.all(apps.map(heapMb));
      memory[`overload_heap_mb_wave_${wave}`] = round(
        heaps.reduce((sum, mb) => sum + mb),
        1,
      );
    }
    return {
      overload_served: servedMs.length,
      overload_refused: refusedMs.length,
      overload_other_errors: others,
      refusal_vs_turn: round(percentile(refusedMs, 0.5) / percentile(servedMs, 0.5)),
      ...memory,
    };
  });
}
