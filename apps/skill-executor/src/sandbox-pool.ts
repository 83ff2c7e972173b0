import { EventEmitter, once } from 'node:events';
import { HermesError } from '@hermes/errors';
import type { Caller } from '@hermes/proto';
import { untilAborted } from '@hermes/rpc';
import { HostProcess, type Launch, type Runner, type Scratch } from '@hermes/sandbox';
import type { EntryCost, MemoryTier } from '@hermes/tiers';
import { LRUCache } from 'lru-cache';
import type { LoadedSkill } from './loaded-skills.js';
import type { SavedState } from './saved-state.js';
import { WarmSandbox } from './warm-sandbox.js';

const MAX_SANDBOXES_PER_OWNER = 8;
const IDLE_MEASURE_MS = 10_000;
/** What a sandbox is taken to cost until one of its skill, or else of its language, has been measured. */
const FIRST_GUESS: EntryCost = { bytes: 12 * 1024 * 1024, loadMs: 50 };

/** The sandboxes of one version of one skill. */
interface Group {
  sandboxes: Set<WarmSandbox>;
  starting: boolean;
  /** Emits "change" when a sandbox starts, ends or comes free. */
  events: EventEmitter;
}

export interface StartOptions {
  runner: Runner;
  confine: boolean;
  signal: AbortSignal;
}

/** The warm half of the memory tier. A sandbox takes one call at a time, and only from its owner. */
export class SandboxPool {
  size = 0;
  prewarmed = 0;
  prewarmsWasted = 0;
  private readonly groups = new WeakMap<LoadedSkill, Group>();
  private readonly costs = new LRUCache<string, EntryCost>({ max: 20_000 });
  private readonly hosts = new Set<HostProcess>();

  constructor(private readonly parts: { memory: MemoryTier; scratch: Scratch; state: SavedState }) {}

  /** Runs `work` in a sandbox of the caller's. `wasReady` says that it did not have to wait for a start. */
  async use<T>(
    loaded: LoadedSkill,
    caller: Caller,
    options: StartOptions,
    work: (sandbox: WarmSandbox, wasReady: boolean) => Promise<T>,
  ): Promise<T> {
    const owner = ownerOf(loaded, caller);
    const wasReady = this.isReady(loaded, caller);
    const sandbox = await this.acquire(loaded, owner, options);
    try {
      sandbox.calls++;
      if (loaded.skill.state) await this.parts.state.beforeCall(sandbox, options.signal);
      return await work(sandbox, wasReady);
    } finally {
      if (loaded.skill.state) await this.parts.state.afterCall(sandbox);
      this.parts.memory.used(sandbox);
      sandbox.remeasure(() => this.measured(loaded, sandbox));
      this.release(loaded, sandbox);
    }
  }

  isReady(loaded: LoadedSkill, caller: Caller): boolean {
    const owner = ownerOf(loaded, caller);
    return this.living(loaded).some((sandbox) => (sandbox.owner ?? owner) === owner);
  }

  /** Starts an unowned sandbox, unless one is there or it would push out something worth more. */
  async prewarm(loaded: LoadedSkill, caller: Caller, options: StartOptions): Promise<void> {
    if (this.groupOf(loaded).starting || this.isReady(loaded, caller)) return;
    if (!this.parts.memory.wouldAdmit(loaded.ref.hash, this.costOf(loaded))) return;
    const sandbox = await this.start(loaded, options);
    this.prewarmed++;
    this.release(loaded, sandbox);
  }

  /** Ends whatever the memory tier did not. */
  async close(): Promise<void> {
    await Promise.all([...this.hosts].map((host) => host.stop()));
  }

  private async acquire(loaded: LoadedSkill, owner: string, options: StartOptions): Promise<WarmSandbox> {
    const group = this.groupOf(loaded);
    // A second sandbox is started only once waiting for the first has cost as much as a start would.
    const patientUntil = performance.now() + this.costOf(loaded).loadMs;
    for (;;) {
      options.signal.throwIfAborted();
      const living = this.living(loaded);
      const own = living.filter((sandbox) => sandbox.owner === owner);
      const mayAdd = own.length < (loaded.skill.state ? 1 : MAX_SANDBOXES_PER_OWNER);
      const free =
        own.find(({ inUse }) => !inUse) ?? living.find((s) => mayAdd && !s.inUse && s.owner === undefined);
      if (free) return Object.assign(free, { owner, inUse: true });

      const patience = own.length === 0 ? 0 : patientUntil - performance.now();
      if (mayAdd && !group.starting && patience <= 0) return this.start(loaded, options, owner);
      const timer = patience > 0 ? setTimeout(() => group.events.emit('change'), patience) : undefined;
      await once(group.events, 'change', { signal: options.signal }).catch(() => {});
      clearTimeout(timer);
    }
  }

  private release(loaded: LoadedSkill, sandbox: WarmSandbox): void {
    sandbox.inUse = false;
    const { events } = this.groupOf(loaded);
    // With a call waiting for it, trimming now could evict it before that call wakes.
    if (!events.emit('change')) this.parts.memory.trim();
  }

  private async start(
    loaded: LoadedSkill,
    { runner, confine, signal }: StartOptions,
    owner?: string,
  ): Promise<WarmSandbox> {
    const { memory, scratch } = this.parts;
    const { run, workspace } = loaded.skill;
    if (run.case !== 'node' && run.case !== 'python')
      throw new HermesError('internal', 'Only handlers stay warm.');
    const group = this.groupOf(loaded);
    // Its room is taken before it starts, so that several starts at once cannot all count on the same bytes.
    const room = { ...this.costOf(loaded), key: loaded.ref.hash, inUse: true, evict: async () => {} };
    group.starting = true;
    memory.add(room);
    memory.trim();
    const began = performance.now();
    let workFolder: string | undefined;
    try {
      workFolder = await scratch.newFolder();
      const launch: Launch = {
        skillFolder: await untilAborted(loaded.folder(), signal),
        workFolder,
        startIn: workspace ? 'work' : 'skill',
        confine,
      };
      const host = await HostProcess.start(
        runner,
        { language: run.case, file: run.value },
        { launch, signal },
      );
      const sandbox: WarmSandbox = new WarmSandbox(
        loaded.ref.hash,
        host,
        launch,
        performance.now() - began,
        () => this.evict(loaded, sandbox),
      );
      sandbox.owner = owner;
      await sandbox.measure();
      this.adopt(loaded, sandbox);
      return sandbox;
    } catch (error) {
      if (workFolder) await scratch.remove(workFolder);
      throw error;
    } finally {
      memory.forget(room);
      group.starting = false;
      group.events.emit('change');
    }
  }

  private adopt(loaded: LoadedSkill, sandbox: WarmSandbox): void {
    const group = this.groupOf(loaded);
    this.size++;
    loaded.holders++;
    group.sandboxes.add(sandbox);
    this.hosts.add(sandbox.host);
    this.parts.memory.add(sandbox);
    this.noteCost(loaded, sandbox);
    // A handler can go on growing between calls.
    const watch = setInterval(
      () => sandbox.remeasure(() => this.measured(loaded, sandbox)),
      IDLE_MEASURE_MS,
    ).unref();
    void sandbox.host.ended.then(() => {
      clearInterval(watch);
      this.size--;
      loaded.holders--;
      group.sandboxes.delete(sandbox);
      this.hosts.delete(sandbox.host);
      this.parts.memory.forget(sandbox);
      group.events.emit('change');
      this.parts.memory.trim(); // Its parsed skill may go now.
      return this.parts.scratch.remove(sandbox.launch.workFolder);
    });
  }

  private async evict(loaded: LoadedSkill, sandbox: WarmSandbox): Promise<void> {
    this.groupOf(loaded).sandboxes.delete(sandbox);
    if (sandbox.owner === undefined) this.prewarmsWasted++;
    else if (loaded.skill.state && !sandbox.inUse) await this.parts.state.onEviction(sandbox);
    await sandbox.host.stop();
  }

  private measured(loaded: LoadedSkill, sandbox: WarmSandbox): void {
    this.noteCost(loaded, sandbox);
    this.parts.memory.trim();
  }

  private noteCost({ ref, skill }: LoadedSkill, { bytes, loadMs }: EntryCost): void {
    this.costs.set(ref.hash, { bytes, loadMs }).set(String(skill.run.case), { bytes, loadMs });
  }

  private costOf({ ref, skill }: LoadedSkill): EntryCost {
    return this.costs.get(ref.hash) ?? this.costs.get(String(skill.run.case)) ?? FIRST_GUESS;
  }

  private living(loaded: LoadedSkill): WarmSandbox[] {
    return [...this.groupOf(loaded).sandboxes].filter(({ host }) => host.alive);
  }

  private groupOf(loaded: LoadedSkill): Group {
    const group = this.groups.get(loaded) ?? {
      sandboxes: new Set(),
      starting: false,
      events: new EventEmitter().setMaxListeners(0),
    };
    this.groups.set(loaded, group);
    return group;
  }
}

function ownerOf({ ref, skill }: LoadedSkill, caller: Caller): string {
  return JSON.stringify([ref.id, ref.hash, caller.team, skill.state ? caller.user : null]);
}
