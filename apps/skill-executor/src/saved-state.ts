import { HermesError, messageOf } from '@hermes/errors';
import type { HostProcess } from '@hermes/sandbox';
import { hashOf } from '@hermes/skill-format';
import type { Logger } from '@hermes/telemetry';
import type { Cache } from '@hermes/tiers';

const FORMAT_VERSION = 1;
const KEPT_SECONDS = 7 * 24 * 3600;
const SAVE_TIMEOUT_MS = 5000;

/** What a stateful skill keeps for one user while it is not in memory. */
export class SavedState {
  private readonly saving = new Map<string, Promise<void>>();

  constructor(
    private readonly cache: Cache | undefined,
    private readonly logger: Logger,
  ) {}

  /** `owner` names the skill's version, the team and the user. */
  save(owner: string, host: HostProcess): Promise<void> {
    const write = async (): Promise<void> => {
      const state = await host.request({ op: 'save' }, AbortSignal.timeout(SAVE_TIMEOUT_MS));
      const bytes = Buffer.from(JSON.stringify({ version: FORMAT_VERSION, state }));
      if (!(await this.cache?.set(keyOf(owner), bytes, { ttlSeconds: KEPT_SECONDS }))) {
        throw new Error('the cache tier is off, or has no room for it');
      }
    };
    const saved = write()
      .catch((err: unknown) => this.logger.warn({ err }, "A skill's state could not be saved"))
      .finally(() => this.saving.delete(owner));
    this.saving.set(owner, saved);
    return saved;
  }

  async restore(owner: string, host: HostProcess, signal: AbortSignal): Promise<void> {
    await this.saving.get(owner);
    // Starting afresh here would later overwrite the state that the cache still holds.
    const bytes = await this.cache?.get(keyOf(owner)).catch((error: unknown) => {
      throw new HermesError('unavailable', `The skill's saved state cannot be read now: ${messageOf(error)}`);
    });
    if (!bytes) return;
    const { state } = JSON.parse(Buffer.from(bytes).toString()) as { state: unknown };
    if (state !== null) await host.request({ op: 'restore', state }, signal);
  }
}

function keyOf(owner: string): string {
  return `state:${hashOf(owner)}`;
}
