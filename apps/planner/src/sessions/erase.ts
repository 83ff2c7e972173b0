import { batchDatabaseOf, eraseBatches } from '@hermes/batches';
import { lessonsOf } from '@hermes/router';
import type { Owner } from '@hermes/sessions';
import { traceStoreOf } from '@hermes/tracing';
import type { Parts } from '../parts.js';

/** A user's batches, sessions and traces, and what routing learned from them. Token totals stay, as they hold nothing that was said. */
export async function eraseSessionsOf({ sessions, usage, platform }: Parts, owner: Owner): Promise<void> {
  await eraseBatches(batchDatabaseOf(platform), owner);
  await sessions.eraseUser(owner);
  await lessonsOf(platform).erase(owner);
  await usage.erase(owner);
  await traceStoreOf(platform).erase(owner);
}
