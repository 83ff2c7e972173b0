import { setMaxListeners } from 'node:events';
import type { Config } from '@hermes/config';
import { HermesError, toHermesError } from '@hermes/errors';
import type { LocalSkills } from '@hermes/local-skills';
import type { Platform } from '@hermes/platform';
import { Tier, type ExecutorService, type PrewarmCandidate, type SkillRef } from '@hermes/proto';
import { withDeadline, type Call, type Service } from '@hermes/rpc';
import { probeMachine, Scratch } from '@hermes/sandbox';

import type { SkillStore } from '@hermes/skill-store';
import type { Logger } from '@hermes/telemetry';
import { PackageLoader, type Cache, type MemoryTier } from '@hermes/tiers';
import type { FileBytes } from '@hermes/workspace';
import pLimit from 'p-limit';
import { CallWorkspace } from './call-workspace.js';
import { isolationFor } from './isolation.js';
import { LoadedSkills, type LoadedSkill } from './loaded-skills.js';
import { readSkill } from './read-skill.js';
import { runHandler } from './run-handler.js';
import { runHttp } from './run-http.js';
import { runProgram } from './run-program.js';
import { SandboxPool, type StartOptions } from './sandbox-pool.js';
import { SavedState } from './saved-state.js';

export interface ExecutorOptions {
  config: Config;
  dataDir: string;
  local: LocalSkills;
  store: SkillStore;
  cache: Cache | undefined;
  files: FileBytes;
  memory: MemoryTier;
  platform: Platform;
  logger: Logger;
}

export interface Executor {
  service: Service<typeof ExecutorService>;
  close(): Promise<void>;
}

const PREWARMS_AT_ONCE = 2;
const PREWARMS_WAITING = 32;

export function createExecutor(options: ExecutorOptions): Executor {
  const { config, dataDir, local, memory, logger } = options;
  const scratch = new Scratch();
  const probing = probeMachine(scratch, config.skills.sandbox ? config.skills.default_runner : 'none');
  const loader = new PackageLoader(options);
  const skills = new LoadedSkills({ loader, memory, scratch });
  const pool = new SandboxPool({ memory, scratch, state: new SavedState(options.cache, logger) });
  const prewarms = pLimit(PREWARMS_AT_ONCE);
  const prewarming = new Set<Promise<void>>();
  const closing = new AbortController();
  const calls = { [Tier.MEMORY]: 0, [Tier.CACHE]: 0, [Tier.STORE]: 0, [Tier.UNSPECIFIED]: 0 };
  setMaxListeners(0, closing.signal);

  async function startOptions({ skill, ref }: LoadedSkill, signal: AbortSignal): Promise<StartOptions> {
    const machine = await probing;
    const source = ref.team ? undefined : local.sourceOf(ref.hash);
    const { confine } = isolationFor({ skill, source }, { machine, config, dataDir });
    if (skill.run.case === 'python' && !machine.runner.has('python3')) {
      throw new HermesError('not_runnable', `${skill.id} needs Python 3.9 or later, which was not found.`);
    }
    return { runner: machine.runner, confine, signal };
  }

  /** `onReady` is told, just before the skill's code runs, whether it had been started already. */
  async function run(
    loaded: LoadedSkill,
    call: Call & { args: Record<string, unknown>; workspace: CallWorkspace; onReady(warm: boolean): void },
  ): Promise<unknown> {
    const { skill } = loaded;
    if (skill.run.case === undefined || skill.run.case === 'agent' || skill.run.case === 'mcp')
      throw new HermesError('not_runnable', `${skill.id} has nothing to run.`);
    if (skill.run.case === 'http') {
      call.onReady(true);
      return runHttp(skill, skill.run.value, { ...call, allowedHosts: config.skills.allowed_hosts });
    }
    const start = await startOptions(loaded, call.signal);
    const skillRun = {
      ...call,
      runner: start.runner,
      workspace: skill.workspace ? call.workspace : undefined,
    };
    if (skill.run.case === 'command' || skill.run.case === 'shell') {
      call.onReady(true);
      return runProgram(loaded, skillRun, scratch);
    }
    return pool.use(loaded, call.caller, start, (sandbox, wasReady) => {
      call.onReady(wasReady);
      return runHandler(sandbox, skillRun);
    });
  }

  const execute: Executor['service']['execute'] = async (request, { caller, signal: cancelled }) => {
    const ref = required(request.skill);
    const late = (): Error =>
      new HermesError('timeout', `${ref.id} was stopped after ${request.timeoutMs} ms (its timeout_ms).`);
    const args = JSON.parse(request.argumentsJson) as Record<string, unknown>;
    const { signal, release } = withDeadline(cancelled, request.timeoutMs, late);
    const workspace = new CallWorkspace(options.files, caller.team, request.files, signal);
    let tier = Tier.STORE;
    const outcome = await skills
      .hold(ref, signal, (loaded, from) => {
        tier = from ?? Tier.CACHE;
        const onReady = (warm: boolean): void => void (warm && !from && (tier = Tier.MEMORY));
        memory.used(loaded);
        return run(loaded, { caller, signal, args, workspace, onReady });
      })
      .then((result) => ({ case: 'resultJson' as const, value: JSON.stringify(result) }))
      .catch((error: unknown) => {
        cancelled.throwIfAborted();
        const { code, message } = toHermesError(error);
        return { case: 'failure' as const, value: { code, message } };
      })
      .finally(release);
    calls[tier]++;
    const { changedFiles, removedPaths, notices } = workspace;
    return { outcome, tier, changedFiles, removedPaths, notices };
  };

  async function prewarm({ skill: ref }: PrewarmCandidate, { caller }: Call): Promise<void> {
    const late = (): Error => new HermesError('timeout', 'The skill took too long to start.');
    const { signal, release } = withDeadline(closing.signal, config.agent.default_timeout_ms, late);
    try {
      signal.throwIfAborted();
      await skills.hold(required(ref), signal, async (loaded) => {
        const { case: kind } = loaded.skill.run;
        if (kind === 'node' || kind === 'python')
          await pool.prewarm(loaded, caller, await startOptions(loaded, signal));
      });
    } catch (err) {
      logger.debug({ err, skill: ref?.id }, 'A skill was not prewarmed'); // A call would report the same.
    } finally {
      release();
    }
  }

  return {
    service: {
      execute,
      async prewarm({ candidates, sessionId }, call) {
        const session = JSON.stringify([call.caller.team, call.caller.user, sessionId]);
        memory.expect(
          session,
          new Map(candidates.map(({ skill, chance }) => [required(skill).hash, chance])),
        );
        for (const candidate of candidates.slice(0, Math.max(0, PREWARMS_WAITING - prewarms.pendingCount))) {
          const started = prewarms(() => prewarm(candidate, call)).finally(() => prewarming.delete(started));
          prewarming.add(started);
        }
        return {};
      },
      readSkill: ({ skill, file }, { signal }) =>
        skills.hold(required(skill), signal, async (loaded) => {
          memory.used(loaded);
          return { text: await readSkill(loaded, file, loader) };
        }),
      async inspect({ programs }) {
        const { runner } = await probing;
        return { platform: process.platform, programs: programs.filter((program) => runner.has(program)) };
      },
      getTierStats: async () => ({
        memoryCalls: calls[Tier.MEMORY],
        cacheCalls: calls[Tier.CACHE],
        storeCalls: calls[Tier.STORE],
        storeReads: loader.storeReads,
        prewarmed: pool.prewarmed,
        prewarmsWasted: pool.prewarmsWasted,
        evictions: memory.evictions,
        sandboxes: pool.size,
        residentBytes: memory.bytes,
        budgetBytes: memory.budgetBytes,
      }),
    },
    async close() {
      closing.abort();
      await Promise.all([probing, ...prewarming]);
      await memory.close();
      await pool.close();
      scratch.close();
    },
  };
}

function required(ref: SkillRef | undefined): SkillRef {
  if (!ref) throw new HermesError('invalid_request', 'The request names no skill.');
  return ref;
}
