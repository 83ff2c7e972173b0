import { HermesError, messageOf } from '@hermes/errors';
import { hashOf } from '@hermes/skill-format';
import type { Logger } from '@hermes/telemetry';
import type { Cache } from '@hermes/tiers';
import type { WarmSandbox } from './warm-sandbox.js';

const FORMAT_VERSION = 1;
const KEPT_SECONDS = 7 * 24 * 3600;
const SAVE_TIMEOUT_MS = 5000;

interface Saved {
  version: number;
  /** Rises with each save, so that a replica can tell that another has served the user since. */
  revision: number;
  state: unknown;
}

/** What a stateful skill keeps for one user. The cache has it after every call, so any replica can go on. */
export class SavedState {
  private readonly leaving = new Map<string, Promise<void>>();

  constructor(
    private readonly cache: Cache | undefined,
    private readonly logger: Logger,
  ) {}

  async beforeCall(sandbox: WarmSandbox, signal: AbortSignal): Promise<void> {
    await this.leaving.get(keyOf(sandbox));
    const saved = await this.read(sandbox).catch((error: unknown) => {
      if (sandbox.stateRevision !== undefined) return undefined; // It has state of its own to go on with.
      // Starting afresh would later overwrite the state that the cache still holds.
      throw new HermesError('unavailable', `The skill's saved state cannot be read now: ${messageOf(error)}`);
    });
    if (saved && saved.state !== null && saved.revision > (sandbox.stateRevision ?? 0)) {
      await sandbox.host.request({ op: 'restore', state: saved.state }, signal);
    }
    sandbox.stateRevision = Math.max(saved?.revision ?? 0, sandbox.stateRevision ?? 0);
  }

  async afterCall(sandbox: WarmSandbox): Promise<void> {
    if (!this.cache || !sandbox.host.alive || sandbox.stateRevision === undefined) return;
    try {
      const state = await sandbox.host.request({ op: 'save' }, AbortSignal.timeout(SAVE_TIMEOUT_MS));
      const saved: Saved = { version: FORMAT_VERSION, revision: ++sandbox.stateRevision, state };
      const kept = await this.cache.set(keyOf(sandbox), Buffer.from(JSON.stringify(saved)), {
        ttlSeconds: KEPT_SECONDS,
      });
      if (!kept) throw new Error('the cache has no room for it');
    } catch (err) {
      this.logger.warn({ err }, "A skill's state could not be saved");
    }
  }

  /** Saves once more, as the cache may have lost its copy, unless another replica has saved since. */
  onEviction(sandbox: WarmSandbox): Promise<void> {
    const save = async (): Promise<void> => {
      const saved = await this.read(sandbox).catch(() => undefined);
      if ((saved?.revision ?? 0) <= (sandbox.stateRevision ?? 0)) await this.afterCall(sandbox);
    };
    const done = save().finally(() => this.leaving.delete(keyOf(sandbox)));
    this.leaving.set(keyOf(sandbox), done);
    return done;
  }

  private async read(sandbox: WarmSandbox): Promise<Saved | undefined> {
    const bytes = await this.cache?.get(keyOf(sandbox));
    return bytes && (JSON.parse(Buffer.from(bytes).toString()) as Saved);
  }
}

/** The owner names the skill's version, the team and the user. */
function keyOf({ owner = '' }: WarmSandbox): string {
  return `state:${hashOf(owner)}`;
}
