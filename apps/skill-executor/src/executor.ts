import { setMaxListeners } from 'node:events';
import type { Config } from '@hermes/config';
import { HermesError } from '@hermes/errors';
import type { Resolver } from '@hermes/grants';
import type { LocalSkills } from '@hermes/local-skills';
import type { Platform } from '@hermes/platform';
import { Tier, type ExecutorService, type SkillRef } from '@hermes/proto';
import type { Service } from '@hermes/rpc';
import { probeMachine, Scratch } from '@hermes/sandbox';
import type { SkillStore } from '@hermes/skill-store';
import type { Logger } from '@hermes/telemetry';
import { PackageLoader, type Cache, type MemoryTier } from '@hermes/tiers';
import type { FileBytes } from '@hermes/workspace';
import { execute } from './execute.js';
import { checkTeam, isolationProblem } from './isolation.js';
import { LoadedSkills } from './loaded-skills.js';
import { PackageInstaller } from './packages.js';
import type { Parts } from './parts.js';
import { Prewarmer } from './prewarmer.js';
import { readSkill } from './read-skill.js';
import { SandboxPool } from './sandbox-pool.js';
import { SavedState } from './saved-state.js';
import { Secrets } from './secrets.js';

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
  /** In place of the system's. */
  resolve?: Resolver;
}

export interface Executor {
  service: Service<typeof ExecutorService>;
  close(): Promise<void>;
}

export function createExecutor(options: ExecutorOptions): Executor {
  const { config, platform, local, files, memory, logger } = options;
  const { sandbox, default_runner: wanted, container, limits, warm_scope: scope } = config.skills;
  const closing = new AbortController();
  const scratch = new Scratch();
  const loader = new PackageLoader(options);
  const skills = new LoadedSkills({ loader, local, memory, scratch });
  const pool = new SandboxPool({ memory, scratch, scope, state: new SavedState(options.cache, logger) });
  const base = {
    ...{ platform, scratch, closing: closing.signal },
    limits: {
      memoryBytes: limits.memory_mb * 2 ** 20,
      processes: limits.processes,
      diskBytes: limits.disk_mb * 2 ** 20,
    },
    network: { privateNetworks: config.skills.private_networks, resolve: options.resolve },
  };
  const probing = probeMachine(scratch, sandbox ? wanted : 'none', { ...container, limits: base.limits });
  const [secrets, installer] = [new Secrets(platform), new PackageInstaller(base)];
  const parts: Parts = { ...base, local, files, memory, skills, pool, probing, secrets, installer };
  const prewarmer = new Prewarmer(parts);
  const calls = { [Tier.MEMORY]: 0, [Tier.CACHE]: 0, [Tier.STORE]: 0, [Tier.UNSPECIFIED]: 0 };
  setMaxListeners(0, closing.signal);

  return {
    service: {
      async execute(request, call) {
        checkTeam(config, call.caller);
        const response = await execute(parts, required(request.skill), request, call);
        calls[response.tier]++;
        return response;
      },
      async prewarm({ candidates, sessionId }, { caller }) {
        checkTeam(config, caller);
        const session = JSON.stringify([caller.team, caller.user, sessionId]);
        memory.expect(
          session,
          new Map(candidates.map(({ skill, chance }) => [required(skill).hash, chance])),
        );
        prewarmer.add(
          candidates.map(({ skill }) => required(skill)),
          caller,
        );
        return {};
      },
      async readSkill({ skill, file }, { caller, signal }) {
        checkTeam(config, caller);
        return skills.hold(required(skill), signal, async (loaded) => {
          memory.used(loaded);
          return { text: await readSkill(loaded, file, loader) };
        });
      },
      async inspect({ programs }) {
        const machine = await probing;
        const { runner, probes } = machine;
        return {
          platform: runner.name === 'container' ? 'linux' : process.platform,
          programs: programs.filter((program) => runner.has(program)),
          runner: runner.name,
          probes,
          isolationProblem: isolationProblem(machine, config),
        };
      },
      getTierStats: async () => ({
        memoryCalls: calls[Tier.MEMORY],
        cacheCalls: calls[Tier.CACHE],
        storeCalls: calls[Tier.STORE],
        storeReads: loader.storeReads,
        prewarmed: pool.prewarmed,
        prewarmsUsed: pool.prewarmsUsed,
        prewarmsWasted: pool.prewarmsWasted,
        evictions: memory.evictions,
        sandboxes: pool.size,
        residentBytes: memory.bytes,
        budgetBytes: memory.budgetBytes,
      }),
    },
    async close() {
      closing.abort();
      await Promise.all([probing, prewarmer.settled(), installer.settled()]);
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
