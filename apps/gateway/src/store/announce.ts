import { messageOf } from '@hermes/errors';
import { INDEX_JOB_FORMAT, type IndexQueue } from '@hermes/skill-index';

/** Tells the builders of changes that are already in the store, so its failure is only a notice. */
export async function announce(queue: IndexQueue, skills: string[]): Promise<string[]> {
  try {
    if (skills.length > 0) await queue.add({ formatVersion: INDEX_JOB_FORMAT, skills });
    return [];
  } catch (error) {
    return [`The change is stored, and will serve after the next reconcile. ${messageOf(error)}`];
  }
}
