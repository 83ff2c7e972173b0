import { HermesError } from '@hermes/errors';
import type { Caller } from '@hermes/proto';
import { HostProcess, type Scratch } from '@hermes/sandbox';
import type { EntryCost, MemoryTier } from '@hermes/tiers';
import { LRUCache } from 'lru-cache';
import { openEnclosure, type Setup } from './enclosure.js';
import type { LoadedSkill } from './loaded-skills.js';
import type { Report } from './skill-run.js';
import { WarmSandbox } from './warm-sandbox.js';

/** What a sandbox is taken to cost until one of its skill, or else of its language, has been measured. */
const FIRST_GUESS: EntryCost = { bytes: 12 * 1024 * 1024, loadMs: 50 };

export interface StartOptions {
  setup: Setup;
  accessKey: string;
  caller: Caller;
  signal: AbortSignal;
  report?: Report;
}

/** Starts handlers, and keeps the memory tier's account of each until it ends. */
export class SandboxStarter {
  private readonly costs = new LRUCache<string, EntryCost>({ max: 20_000 });
  private readonly running = new Set<WarmSandbox>();

  constructor(private readonly parts: { memory: MemoryTier; scratch: Scratch }) {}

  get size(): number {
    return this.running.size;
  }

  costOf({ ref, skill }: LoadedSkill): EntryCost {
    return this.costs.get(ref.hash) ?? this.costs.get(String(skill.run.case)) ?? FIRST_GUESS;
  }

  async start(
    loaded: LoadedSkill,
    { setup, accessKey, signal, report }: StartOptions,
    evict: (sandbox: WarmSandbox) => Promise<void>,
  ): Promise<WarmSandbox> {
    const { memory, scratch } = this.parts;
    const { run } = loaded.skill;
    if (run.case !== 'node' && run.case !== 'python')
      throw new HermesError('internal', 'Only handlers stay warm.');
    // Its room is taken before it starts, so that several starts at once cannot all count on the same bytes.
    const room = { ...this.costOf(loaded), key: loaded.ref.hash, inUse: true, evict: async () => {} };
    memory.add(room);
    memory.trim();
    const began = performance.now();
    try {
      const enclosure = await openEnclosure(setup, scratch);
      const handler = { language: run.case, file: run.value };
      const host = await HostProcess.start(setup.runner, handler, { launch: enclosure.launch, signal }).catch(
        async (error: unknown) => {
          const denials = await enclosure.close();
          report?.denials.push(...denials);
          throw error;
        },
      );
      const sandbox: WarmSandbox = new WarmSandbox(
        loaded.ref.hash,
        host,
        enclosure,
        accessKey,
        performance.now() - began,
        { evict: () => evict(sandbox), measured: () => this.recharge(loaded, sandbox) },
      );
      await sandbox.measure('exact');
      this.adopt(loaded, sandbox);
      return sandbox;
    } finally {
      memory.forget(room);
    }
  }

  async stopAll(): Promise<void> {
    await Promise.all([...this.running].map(({ host }) => host.stop()));
  }

  private adopt(loaded: LoadedSkill, sandbox: WarmSandbox): void {
    const { memory } = this.parts;
    loaded.holders++;
    this.running.add(sandbox);
    memory.add(sandbox);
    void sandbox.host.ended.then(() => {
      loaded.holders--;
      this.running.delete(sandbox);
      memory.forget(sandbox);
      return sandbox.enclosure.close();
    });
  }

  private recharge({ ref, skill }: LoadedSkill, sandbox: WarmSandbox): void {
    const cost = { bytes: sandbox.bytes, loadMs: sandbox.loadMs };
    this.costs.set(ref.hash, cost).set(String(skill.run.case), cost);
    this.parts.memory.resized(sandbox);
    this.parts.memory.trim();
  }
}
