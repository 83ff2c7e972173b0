import { join } from 'node:path';
import { objectStoreOf, openFolderStore } from '@hermes/object-store';
import { shared } from '@hermes/platform';
import { FileBytes } from './file-bytes.js';

const folderOf = shared(({ dataDir }) => openFolderStore(join(dataDir, 'store')));

export const fileBytesOf = shared((platform) => {
  // Git keeps everything for ever, and pushes it: no place for a conversation's files.
  const inGit = platform.config.skill_runtime.persistence_layer.backend === 'git';
  return new FileBytes(inGit ? folderOf(platform) : objectStoreOf(platform));
});
