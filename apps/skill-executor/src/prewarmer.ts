import { HermesError } from '@hermes/errors';
import type { Caller, SkillRef } from '@hermes/proto';
import { untilAborted, withDeadline } from '@hermes/rpc';
import pLimit from 'p-limit';
import { NO_ACCESS } from './access.js';
import type { Parts } from './parts.js';
import { setupFor } from './setup.js';

const AT_ONCE = 2;
const WAITING = 32;

/** Loads and starts skills that may soon be called, a few at a time. */
export class Prewarmer {
  private readonly queue = pLimit(AT_ONCE);
  private readonly running = new Set<Promise<void>>();

  constructor(private readonly parts: Parts) {}

  add(refs: SkillRef[], caller: Caller): void {
    for (const ref of refs.slice(0, Math.max(0, WAITING - this.queue.pendingCount))) {
      const started = this.queue(() => this.prewarm(ref, caller)).finally(() => this.running.delete(started));
      this.running.add(started);
    }
  }

  async settled(): Promise<void> {
    await Promise.all(this.running);
  }

  private async prewarm(ref: SkillRef, caller: Caller): Promise<void> {
    const { platform, skills, pool, closing } = this.parts;
    const late = (): Error => new HermesError('timeout', 'The skill took too long to start.');
    const { signal, release } = withDeadline(closing, platform.config.agent.default_timeout_ms, late);
    try {
      signal.throwIfAborted();
      await skills.hold(ref, signal, async (loaded) => {
        const { run, hosts, secrets, packages } = loaded.skill;
        // A grant comes only with a call, so a skill that needs one is loaded but not started.
        if ((run.case !== 'node' && run.case !== 'python') || hosts.length + secrets.length > 0 || packages)
          return;
        const setup = await untilAborted(setupFor(this.parts, loaded, NO_ACCESS), signal);
        await pool.prewarm(loaded, { setup, accessKey: NO_ACCESS.key, caller, signal });
      });
    } catch (err) {
      platform.logger.debug({ err, skill: ref.id }, 'A skill was not prewarmed'); // A call would report the same.
    } finally {
      release();
    }
  }
}
