import { EventEmitter, once } from 'node:events';
import type { Caller } from '@hermes/proto';
import type { Scratch } from '@hermes/sandbox';
import type { MemoryTier } from '@hermes/tiers';
import { currentSpan, stage } from '@hermes/tracing';
import type { LoadedSkill } from './loaded-skills.js';
import { SandboxStarter, type StartOptions } from './sandbox-starter.js';
import type { SavedState } from './saved-state.js';
import type { Report } from './skill-run.js';
import type { WarmSandbox } from './warm-sandbox.js';

const MAX_SANDBOXES_PER_OWNER = 8;

/** The sandboxes of one version of one skill. */
interface Group {
  sandboxes: Set<WarmSandbox>;
  starting: boolean;
  /** Emits "change" when a sandbox starts, ends or comes free. */
  events: EventEmitter;
}

/** The warm half of the memory tier. A sandbox takes one call at a time, and only from its owner. */
export class SandboxPool {
  prewarmed = 0;
  prewarmsUsed = 0;
  prewarmsWasted = 0;
  private readonly groups = new WeakMap<LoadedSkill, Group>();
  private readonly starter: SandboxStarter;

  constructor(
    private readonly parts: {
      memory: MemoryTier;
      scratch: Scratch;
      state: SavedState;
      scope: 'team' | 'user';
    },
  ) {
    this.starter = new SandboxStarter(parts);
  }

  get size(): number {
    return this.starter.size;
  }

  /** Runs `work` in a sandbox of the caller's. */
  async use<T>(
    loaded: LoadedSkill,
    options: StartOptions & { report: Report },
    work: (sandbox: WarmSandbox) => Promise<T>,
  ): Promise<T> {
    const { caller, report, signal } = options;
    this.retireStale(loaded, options.accessKey);
    report.cold = !this.isReady(loaded, caller);
    const acquire = (): Promise<WarmSandbox> => this.acquire(loaded, this.ownerOf(loaded, caller), options);
    const sandbox = await (report.cold ? stage('start_sandbox', acquire) : acquire());
    const scope = loaded.skill.state ? 'user' : this.parts.scope;
    currentSpan()?.note({ sandbox_bytes: sandbox.bytes, sandbox_ms: sandbox.loadMs, sandbox_of: scope });
    const { egress } = sandbox.enclosure;
    try {
      if (egress) egress.open = true;
      if (loaded.skill.state) await this.parts.state.beforeCall(sandbox, signal);
      return await work(sandbox);
    } finally {
      if (egress) egress.open = false;
      report.denials.push(...(egress?.takeDenials() ?? []));
      if (loaded.skill.state) await this.parts.state.afterCall(sandbox);
      this.parts.memory.used(sandbox);
      sandbox.afterCall();
      this.release(loaded, sandbox);
    }
  }

  /** Not if the caller has a sandbox, or if one more would push out something worth more. */
  wouldPrewarm(loaded: LoadedSkill, caller: Caller): boolean {
    if (this.groupOf(loaded).starting || this.isReady(loaded, caller)) return false;
    return this.parts.memory.wouldAdmit(loaded.ref.hash, this.starter.costOf(loaded));
  }

  /** Starts an unowned sandbox. */
  async prewarm(loaded: LoadedSkill, options: StartOptions): Promise<void> {
    if (!this.wouldPrewarm(loaded, options.caller)) return;
    const sandbox = await this.start(loaded, options);
    this.prewarmed++;
    this.release(loaded, sandbox);
  }

  /** Ends whatever the memory tier did not. */
  close(): Promise<void> {
    return this.starter.stopAll();
  }

  private async acquire(loaded: LoadedSkill, owner: string, options: StartOptions): Promise<WarmSandbox> {
    const group = this.groupOf(loaded);
    // A second sandbox is started only once waiting for the first has cost as much as a start would.
    const patientUntil = performance.now() + this.starter.costOf(loaded).loadMs;
    for (;;) {
      options.signal.throwIfAborted();
      this.retireStale(loaded, options.accessKey);
      const living = this.living(loaded);
      const own = living.filter((sandbox) => sandbox.owner === owner);
      const mayAdd = own.length < (loaded.skill.state ? 1 : MAX_SANDBOXES_PER_OWNER);
      const free =
        own.find(({ inUse }) => !inUse) ?? living.find((s) => mayAdd && !s.inUse && s.owner === undefined);
      if (free && free.owner === undefined) this.prewarmsUsed++;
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
    // With a call waiting for it, trimming now could evict it before that call wakes.
    if (!this.groupOf(loaded).events.emit('change')) this.parts.memory.trim();
  }

  private async start(loaded: LoadedSkill, options: StartOptions, owner?: string): Promise<WarmSandbox> {
    const group = this.groupOf(loaded);
    group.starting = true;
    try {
      const sandbox = await this.starter.start(loaded, options, (evicted) => this.evict(loaded, evicted));
      group.sandboxes.add(Object.assign(sandbox, { owner }));
      void sandbox.host.ended.then(() => {
        group.sandboxes.delete(sandbox);
        group.events.emit('change');
        this.parts.memory.trim(); // Its parsed skill may go now.
      });
      return sandbox;
    } finally {
      group.starting = false;
      group.events.emit('change');
    }
  }

  /** Ends the idle sandboxes that were started under another grant, or with another value of a secret. */
  private retireStale(loaded: LoadedSkill, accessKey: string): void {
    for (const sandbox of this.groupOf(loaded).sandboxes) {
      if (sandbox.inUse || sandbox.accessKey === accessKey) continue;
      this.parts.memory.forget(sandbox);
      void this.evict(loaded, sandbox);
    }
  }

  private async evict(loaded: LoadedSkill, sandbox: WarmSandbox): Promise<void> {
    this.groupOf(loaded).sandboxes.delete(sandbox);
    if (sandbox.owner === undefined) this.prewarmsWasted++;
    else if (loaded.skill.state && !sandbox.inUse) await this.parts.state.onEviction(sandbox);
    await sandbox.host.stop();
  }

  private isReady(loaded: LoadedSkill, caller: Caller): boolean {
    const owner = this.ownerOf(loaded, caller);
    return this.living(loaded).some((sandbox) => (sandbox.owner ?? owner) === owner);
  }

  private ownerOf({ ref, skill }: LoadedSkill, { team, user }: Caller): string {
    return JSON.stringify([ref.id, ref.hash, team, skill.state || this.parts.scope === 'user' ? user : null]);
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
