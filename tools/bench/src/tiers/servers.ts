import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { toBinary } from '@bufbuild/protobuf';
import { SkillPackageSchema, type Skill } from '@hermes/proto';
import { startMinio, startRedis } from '@hermes/services';
import { packSkill } from '@hermes/skill-format';
import { ADMIN, startAgent, type Agent } from '../agent.js';
import { until } from './publishing-hsr.js';

const SKILLS_AT_ONCE = 50;

export interface Servers {
  /** What points a runtime at them. */
  env: Record<string, string>;
  newDataDir(): string;
}

/** Runs `work` with a new Redis, and a new MinIO that holds these skills, each given as its files. */
export async function withPublished<T>(
  skills: Record<string, string>[],
  work: (servers: Servers) => Promise<T>,
): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), 'hsr-bench-'));
  const [redis, minio] = await Promise.all([startRedis(), startMinio()]);
  const env = {
    ...minio.env,
    HERMES_CACHE_LAYER_BACKEND: 'redis',
    HERMES_CACHE_LAYER_REDIS_URL: redis.url,
    HERMES_PERSISTENCE_LAYER_BACKEND: 's3',
    HERMES_PERSISTENCE_LAYER_S3_ENDPOINT: minio.endpoint,
    HERMES_PERSISTENCE_LAYER_S3_BUCKET: minio.bucket,
    HERMES_SKILL_ROUTER_PUBLISH_GUARD: 'off',
  };
  const newDataDir = (): string => mkdtempSync(join(folder, 'data-'));
  try {
    await publish(skills, newDataDir(), env);
    return await work({ env, newDataDir });
  } finally {
    await Promise.all([redis.stop(), minio.stop()]);
    rmSync(folder, { recursive: true, force: true });
  }
}

async function publish(
  skills: Record<string, string>[],
  dataDir: string,
  env: Record<string, string>,
): Promise<void> {
  const agent = await startAgent({
    dataDir,
    env: { ...env, HERMES_SKILL_ROUTER_MATCHING_ALGORITHM: 'keyword' },
  });
  try {
    const packages = skills.map((files) => {
      const pkg = packSkill(
        'skill',
        Object.entries(files).map(([path, text]) => ({ path, content: Buffer.from(text) })),
      );
      return { content: toBinary(SkillPackageSchema, pkg) };
    });
    for (let at = 0; at < packages.length; at += SKILLS_AT_ONCE) {
      const { results } = await agent.store.publishSkills(
        { packages: packages.slice(at, at + SKILLS_AT_ONCE) },
        ADMIN,
      );
      const failed = results.find(({ error }) => error);
      if (failed) throw new Error(`${failed.id} was not published: ${failed.error}`);
    }
    await until('the index', 100, async () => (await publishedSkills(agent)).length === skills.length);
  } finally {
    await agent.close();
  }
}

export async function withAgent<T>(
  servers: Servers,
  env: Record<string, string>,
  work: (agent: Agent) => Promise<T>,
): Promise<T> {
  const agent = await startAgent({ dataDir: servers.newDataDir(), env: { ...servers.env, ...env } });
  try {
    return await work(agent);
  } finally {
    await agent.close();
  }
}

export async function publishedSkills({ catalog }: Agent): Promise<Skill[]> {
  const { skills } = await catalog.listSkills({ limit: 100_000 }, ADMIN);
  return skills.flatMap(({ skill }) => (skill?.team ? [skill] : []));
}
