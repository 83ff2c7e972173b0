import type { S3Server } from './servers.js';

/** The variables that put a runtime's state on these servers. */
export function serverSettings({
  redis,
  postgres,
  store,
}: {
  redis?: { url: string };
  postgres?: { url: string };
  store?: S3Server;
}): Record<string, string> {
  return {
    ...(redis && {
      HERMES_REDIS_URL: redis.url,
      HERMES_CACHE_LAYER_BACKEND: 'redis',
      HERMES_CACHE_LAYER_REDIS_URL: redis.url,
    }),
    ...(store && {
      HERMES_PERSISTENCE_LAYER_BACKEND: 's3',
      HERMES_PERSISTENCE_LAYER_S3_ENDPOINT: store.endpoint,
      HERMES_PERSISTENCE_LAYER_S3_BUCKET: store.bucket,
      ...store.env,
    }),
    ...(postgres && { HERMES_DATABASE_URL: postgres.url }),
  };
}
