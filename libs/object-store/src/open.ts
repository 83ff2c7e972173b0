import { join } from 'node:path';
import { shared } from '@hermes/platform';
import { openFolderStore } from './folder-store.js';
import { openGitStore } from './git-store.js';
import type { ObjectStore } from './object-store.js';
import { openS3Store } from './s3-store.js';

/** The configuration has been checked, so the chosen backend has what it needs. */
export const objectStoreOf = shared(({ config, dataDir, env }): ObjectStore => {
  const store = config.skill_runtime.persistence_layer;
  switch (store.backend) {
    case 'file':
      return openFolderStore(store.local_path ?? join(dataDir, 'store'));
    case 'git':
      return openGitStore({ repo: store.git_repo ?? '', autoSync: store.auto_sync, dataDir });
    case 's3':
      return openS3Store({ endpoint: store.s3.endpoint, bucket: store.s3.bucket ?? '', env });
  }
});
