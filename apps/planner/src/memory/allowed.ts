import { redactorOf } from '@hermes/audit';
import { holdsSecret, type Statement } from '@hermes/memory';
import type { Caller } from '@hermes/proto';
import type { Parts } from '../parts.js';

/** Why nothing is remembered or recalled for this caller, if so. */
export function whyMemoryIsOff({ config }: Parts, { shared, batchId }: Caller): string | undefined {
  if (config.memory.long_term_store === 'none') return 'Long-term memory is off (memory.long_term_store).';
  if (shared)
    return 'Long-term memory is off, as this key serves many people and no trusted header names the user.';
  // A row of a file is not its submitter speaking.
  return batchId ? 'Long-term memory is off in a batch.' : undefined;
}

export function isSecret({ platform }: Parts, statement: Statement): boolean {
  return holdsSecret(statement, redactorOf(platform).text);
}
