import { setTimeout as sleep } from 'node:timers/promises';
import { decodeStamp } from '@hermes/skill-index';
import {
  damageIn,
  listSourceFolder,
  listSourceFolders,
  noSourceFolder,
  takeSourceFolder,
  type SkillStore,
  type SourceFolder,
} from '@hermes/skill-store';
import pLimit from 'p-limit';
import type { Parts } from './rows.js';

const PARALLEL_FOLDERS = 8;

/** Of these skills, or of all, the source folders that are not as they were last taken. No file is read. */
export async function findChangedSources(
  store: SkillStore,
  stamps: Map<string, string>,
  ids?: string[],
): Promise<SourceFolder[]> {
  const limit = pLimit(PARALLEL_FOLDERS);
  const listed = ids
    ? await limit.map(ids, (id) => listSourceFolder(store, id))
    : (await limit.map(await store.teams(), (team) => listSourceFolders(store, team))).flat();
  const folders = new Map(listed.map((folder) => [folder.id, folder]));

  return [...new Set([...folders.keys(), ...stamps.keys()])]
    .map((id) => folders.get(id) ?? noSourceFolder(id))
    .filter(({ id, listing }) => {
      const { etag, source = '', problem } = decodeStamp(stamps.get(id));
      const recordIsUnreadable = problem && !etag;
      return listing !== source && !recordIsUnreadable;
    });
}

/** Takes those of the folders that stay as they are for `settleMs`. The others are found again later. */
export async function takeWhenSettled(
  { store, logger, beforeSourceChange }: Parts,
  folders: SourceFolder[],
  { settleMs, signal }: { settleMs: number; signal: AbortSignal },
): Promise<void> {
  await sleep(settleMs, undefined, { signal }).catch(() => {});
  await pLimit(PARALLEL_FOLDERS).map(folders, async (folder) => {
    if (signal.aborted) return;
    try {
      await takeSourceFolder(store, folder, beforeSourceChange);
    } catch (error) {
      logger.warn(`The source folder of ${folder.id} was not taken: ${damageIn(error)}`);
    }
  });
}
