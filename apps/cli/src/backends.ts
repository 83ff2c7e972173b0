import { join } from 'node:path';
import type { Config } from '@hermes/config';
import { openFolderStore, openGitStore, openS3Store, type ObjectStore } from '@hermes/object-store';

/** The configuration has been checked, so the chosen backend has what it needs. */
export function openStore(
  { skill_runtime: { persistence_layer: store } }: Config,
  dataDir: string,
  env: NodeJS.ProcessEnv,
): ObjectStore {
  switch (store.backend) {
    case 'file':
      return openFolderStore(store.local_path ?? join(dataDir, 'store'));
    case 'git':
      return openGitStore({ repo: store.git_repo ?? '', autoSync: store.auto_sync, dataDir });
    case 's3':
      return openS3Store({ endpoint: store.s3.endpoint, bucket: store.s3.bucket ?? '', env });
  }
}

/** The index is in Redis whenever there is one, even if memcached holds the cache. */
export function sharedIndexOf({
  skill_runtime: { cache_layer: cache },
}: Config): { url: string; key: string } | undefined {
  return cache.backend !== 'local' && cache.redis_url
    ? { url: cache.redis_url, key: cache.meta_index_key }
    : undefined;
}

/** The same for every replica of one store, though they may reach a bucket by different addresses. */
export function storeNameOf(
  { skill_runtime: { persistence_layer: store } }: Config,
  dataDir: string,
): string {
  const withoutCredentials = store.git_repo?.replace(/\/\/[^/]*@/, '//');
  const place = {
    file: store.local_path ?? join(dataDir, 'store'),
    git: withoutCredentials,
    s3: store.s3.bucket,
  };
  return `${store.backend}:${place[store.backend]}`;
}
