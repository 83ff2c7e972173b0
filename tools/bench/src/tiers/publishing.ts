import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { IndexBuilder } from '@hermes/index-builder';
import { openS3Store } from '@hermes/object-store';
import { startMinio, startRedis } from '@hermes/services';
import { IndexFollower, openIndexQueue, openRedisIndex } from '@hermes/skill-index';
import { SkillStore } from '@hermes/skill-store';
import { silentLogger as logger } from '@hermes/telemetry';
import { percentile, round, type Figures } from '../benchmark.js';
import { fillStore, skillFiles } from './publishing-catalog.js';
import { Hsr, until } from './publishing-hsr.js';

const SMALL = 1000;
const LARGE = 10_000;
const READERS = 3;
const PUBLISHES = 40;
const KEY = 'bench:meta';

/** How long a rebuild and a publish take, on MinIO and Redis. docs/publishing.md says what each clock covers. */
export async function measurePublishing(): Promise<Figures> {
  const cleanUp: (() => unknown)[] = [];
  try {
    const folder = mkdtempSync(join(tmpdir(), 'hsr-bench-'));
    cleanUp.push(() => rmSync(folder, { recursive: true, force: true }));
    const redis = await startRedis();
    cleanUp.push(() => redis.stop());
    const minio = await startMinio();
    cleanUp.push(() => minio.stop());
    const store = new SkillStore(openS3Store(minio));
    cleanUp.push(() => store.objects.close());
    const hsr = new Hsr(folder, {
      ...minio.env,
      HERMES_CACHE_LAYER_BACKEND: 'redis',
      HERMES_CACHE_LAYER_REDIS_URL: redis.url,
      HERMES_CACHE_LAYER_META_INDEX_KEY: KEY,
      HERMES_PERSISTENCE_LAYER_BACKEND: 's3',
      HERMES_PERSISTENCE_LAYER_S3_ENDPOINT: minio.endpoint,
      HERMES_PERSISTENCE_LAYER_S3_BUCKET: minio.bucket,
      // A skill is searchable by keyword first. Its vector follows in the background and is not timed.
      HERMES_SKILL_ROUTER_MATCHING_ALGORITHM: 'keyword',
      HERMES_LOGGING_LEVEL: 'warn',
    });
    cleanUp.push(() => hsr.stop());

    console.error(`Filling a bucket with ${LARGE} skills, and rebuilding the index on the way`);
    await fillStore(store, 0, SMALL);
    await timeRebuild(store, { url: redis.url, key: 'bench:warm-up' }, SMALL);
    const small = await timeRebuild(store, { url: redis.url, key: 'bench:small' }, SMALL);
    await fillStore(store, SMALL, LARGE);
    const large = await timeRebuild(store, { url: redis.url, key: KEY }, LARGE);

    console.error(`Publishing ${PUBLISHES} times each way to ${READERS} replicas`);
    const readers = await Promise.all(Array.from({ length: READERS }, (_, i) => hsr.serve(`replica-${i}`)));
    const direct: number[] = [];
    const remote: number[] = [];
    for (let n = 0; n < PUBLISHES; n++) {
      direct.push(await timePublish(hsr, readers, writeSkill(folder, 2 * n)));
      remote.push(
        await timePublish(hsr, readers, writeSkill(folder, 2 * n + 1), ['--url', readers[0] ?? '']),
      );
    }
    return {
      publish_visible_ms: round(percentile(direct, 0.95), 0),
      publish_visible_p50_ms: round(percentile(direct, 0.5), 0),
      publish_via_gateway_ms: round(percentile(remote, 0.95), 0),
      publish_via_gateway_p50_ms: round(percentile(remote, 0.5), 0),
      rebuild_1000_ms: round(small, 0),
      rebuild_10000_ms: round(large, 0),
      rebuild_growth: round(large / small, 1),
    };
  } finally {
    for (const step of cleanUp.reverse()) await step();
  }
}

/** From an empty index until a reader holds every skill. */
async function timeRebuild(
  store: SkillStore,
  redis: { url: string; key: string },
  skills: number,
): Promise<number> {
  const index = await openRedisIndex(redis);
  try {
    let held = 0;
    const follower = new IndexFollower({ index, logger, onChange: ({ put }) => void (held += put.length) });
    const began = performance.now();
    await new IndexBuilder({ store, index, queue: openIndexQueue({ logger }), logger }).reconcile();
    await follower.catchUp();
    if (held !== skills) throw new Error(`The rebuilt index holds ${held} of ${skills} skills.`);
    return performance.now() - began;
  } finally {
    await index.close();
  }
}

function writeSkill(parent: string, n: number): string {
  const folder = join(parent, `fresh${n}`);
  for (const { path, content } of skillFiles(basename(folder), LARGE + n)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

/** From starting `hsr publish` until a search finds the new skill on every reader. */
async function timePublish(
  hsr: Hsr,
  readers: string[],
  skill: string,
  flags: string[] = [],
): Promise<number> {
  const name = basename(skill);
  async function isFoundAt(url: string): Promise<boolean> {
    const response = await fetch(`${url}/v1/skills?query=${name}&limit=3`);
    const { data } = (await response.json()) as { data: { id: string }[] };
    return data.some(({ id }) => id === `default/${name}`);
  }

  const began = performance.now();
  const { ended } = await hsr.publish([skill, ...flags]);
  const visible = Promise.all(readers.map((url) => until(name, 10, () => isFoundAt(url))));
  const [elapsed] = await Promise.all([visible.then(() => performance.now() - began), ended]);
  return elapsed;
}
