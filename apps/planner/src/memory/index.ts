import { HermesError } from '@hermes/errors';
import { MemoryService, type Caller } from '@hermes/proto';
import { served, type Served } from '@hermes/rpc';
import type { Parts } from '../parts.js';
import { whyMemoryIsOff } from './allowed.js';
import { reviewSession } from './extract.js';
import { runDueJobs } from './reflect.js';
import { createMemoryService } from './service.js';

/** How often a planner asks whether a job is due. */
const CHECK_EVERY_MS = 60_000;

export async function startMemory(parts: Parts): Promise<Served[]> {
  const { platform, config } = parts;
  const kind = config.memory.long_term_store;
  if (kind.startsWith('postgres') && !config.database.url) {
    throw new HermesError('invalid_config', `memory.long_term_store: "${kind}" needs database.url.`);
  }
  if (platform.stays && kind !== 'none') platform.own(scheduleJobs(parts));
  return [served(MemoryService, createMemoryService(parts))];
}

/** It may be called again for the same session, and then reads only what is new. */
export async function onSessionIdle(
  parts: Parts,
  caller: Caller,
  sessionId: string,
  signal: AbortSignal,
): Promise<void> {
  if (whyMemoryIsOff(parts, caller)) return;
  await reviewSession(parts, caller, sessionId, signal);
  // A one-shot command has no timer.
  if (!parts.platform.stays) await runDueJobs(parts, signal);
}

function scheduleJobs(parts: Parts): { close(): Promise<void> } {
  const closed = new AbortController();
  let running: Promise<void> | undefined;
  const timer = setInterval(() => {
    running ??= runDueJobs(parts, closed.signal)
      .catch(
        (err: unknown) =>
          void (closed.signal.aborted || parts.logger.warn({ err }, 'The upkeep of memory failed')),
      )
      .finally(() => (running = undefined));
  }, CHECK_EVERY_MS).unref();
  return {
    async close() {
      clearInterval(timer);
      closed.abort();
      await running;
    },
  };
}
