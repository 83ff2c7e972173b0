import { fork, type ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { buildApp } from '@hermes/cluster';
import { modelCacheDir } from '@hermes/config';
import { DEFAULT_MODEL, RedisVectorStore, type VectorStore } from '@hermes/embeddings';
import { checkPlaces, demandToken, Pool, serveGrpc } from '@hermes/grpc';
import { CatalogService, EnrichService, ExecutorService } from '@hermes/proto';
import { createClient, served, type Client, type Service } from '@hermes/rpc';
import { freePort, serverSettings, startPostgres, startRedis } from '@hermes/services';
import { openRedisIndex } from '@hermes/skill-index';
import { Redis } from 'ioredis';
import { ADMIN } from '../agent.js';
import { PublishedRows } from './published-rows.js';

const KEY = 'hermes:skill:meta';
const HOST = '127.0.0.1';
const PATIENCE_MS = 900_000;

export interface LonePlanner {
  index: PublishedRows;
  catalog: Client<typeof CatalogService>;
  storeVectors(skills: { hash: string }[]): Promise<void>;
  /** Resolves once it is ready. */
  start(): Promise<void>;
  /** Resolves once it holds all that was written, with the vectors. */
  settled(): Promise<void>;
  /** The longest stall since the last call, and its memory. */
  probe(): Promise<{ stallMs: number; rssMb: number; peakMb: number }>;
}

/**
 * The planner as its image runs it, on Redis and PostgreSQL, with the default model. This process stands in for the
 * index builder: it writes the rows, and answers requests for vectors from `vectors`. No skill is run.
 */
export async function withLonePlanner<T>(
  vectors: VectorStore,
  work: (planner: LonePlanner) => Promise<T>,
): Promise<T> {
  const script = await buildApp('planner');
  const folder = mkdtempSync(join(tmpdir(), 'hsr-bench-'));
  const undo: (() => unknown)[] = [() => rmSync(folder, { recursive: true, force: true })];
  try {
    const redis = await startRedis();
    undo.push(() => redis.stop());
    const postgres = await startPostgres();
    undo.push(() => postgres.stop());
    const connection = new Redis(redis.url);
    const index = await openRedisIndex({ url: redis.url, key: KEY });
    undo.push(
      () => connection.disconnect(),
      () => index.close(),
    );
    const rows = new PublishedRows(index, () => connection.del(`${KEY}:head`));

    async function storeVectors(skills: { hash: string }[]): Promise<void> {
      const shared = new RedisVectorStore(connection, `${KEY}-vectors`);
      for (let at = 0; at < skills.length; at += 500) {
        const hashes = skills.slice(at, at + 500).map(({ hash }) => hash);
        await shared.put(DEFAULT_MODEL, await vectors.get(DEFAULT_MODEL, hashes));
      }
    }
    const token = randomUUID();
    const enrich = served(EnrichService, {
      embedSkills: ({ skills }) => storeVectors(skills).then(() => ({})),
      writeExamples: async () => ({}),
    });
    const inspecting: Partial<Service<typeof ExecutorService>> = {
      inspect: async ({ programs }) => ({ platform: process.platform, programs }),
    };
    const executor = served(ExecutorService, inspecting as Service<typeof ExecutorService>);
    const builder = await serveGrpc({
      host: HOST,
      port: 0,
      services: [enrich, executor],
      callerOf: demandToken(token),
      maxCalls: 10,
    });
    builder.setServing(true);
    const [port, probePort] = [await freePort(), await freePort()];
    const pool = new Pool({ name: 'planner', token, places: checkPlaces([`${HOST}:${port}`], 'planner') });
    undo.push(
      () => builder.close(),
      () => pool.close(),
    );
    const catalog = createClient(CatalogService, (method, request, call) => pool.call(method, request, call));
    const env = {
      ...serverSettings({ redis, postgres }),
      HERMES_DATA_DIR: folder,
      HERMES_MODEL_CACHE_DIR: modelCacheDir(process.env),
      HERMES_PERSISTENCE_LAYER_LOCAL_PATH: join(folder, 'store'),
      HERMES_LOGGING_LEVEL: 'error',
      HERMES_CLUSTER_TOKEN: token,
      HERMES_CLUSTER_PORT: `${port}`,
      HERMES_CLUSTER_PROBE_PORT: `${probePort}`,
      HERMES_CLUSTER_INDEX_BUILDERS: `${HOST}:${builder.port}`,
      HERMES_CLUSTER_EXECUTORS: `${HOST}:${builder.port}`,
    };

    const noSkills = mkdtempSync(join(folder, 'skills-'));
    let child: ChildProcess | undefined;
    undo.push(() => child?.kill('SIGKILL'));
    async function until(what: string, holds: () => Promise<boolean>): Promise<void> {
      for (const end = Date.now() + PATIENCE_MS; !(await holds()); await setTimeout(100))
        if (Date.now() > end || !child?.connected) throw new Error(`The planner did not ${what}.`);
    }
    return await work({
      index: rows,
      catalog,
      storeVectors,
      async start() {
        child = fork(script, ['--skills', noSkills], {
          env,
          execArgv: ['--import', new URL('stall-probe.js', import.meta.url).href],
        });
        await until('become ready', () =>
          fetch(`http://${HOST}:${probePort}/readyz`).then(
            ({ ok }) => ok,
            () => false,
          ),
        );
        await until('answer', async () => pool.serving.length > 0);
      },
      async settled() {
        const { id, version } = rows.marker;
        await until(
          'catch up',
          async () => (await catalog.getSkill({ id }, ADMIN)).skill?.description === `${version}`,
        );
        await catalog.completeIndex({}, { ...ADMIN, timeoutMs: PATIENCE_MS });
      },
      async probe() {
        child!.send('report');
        return ((await once(child!, 'message')) as [Awaited<ReturnType<LonePlanner['probe']>>])[0];
      },
    });
  } finally {
    for (const step of undo.reverse()) await step();
  }
}
