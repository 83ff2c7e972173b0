import { devNull } from 'node:os';
import { create } from '@bufbuild/protobuf';
import { loadConfig } from '@hermes/config';
import { openPlatform } from '@hermes/platform';
import { CallerSchema, type IndexJob } from '@hermes/proto';
import { indexQueueOf } from '@hermes/skill-index';
import { silentLogger } from '@hermes/telemetry';
import { scratchFolder } from '@hermes/testing';
import Fastify from 'fastify';
import { expect, onTestFinished, test, vi } from 'vitest';
import { addStoreEventRoute } from './store-events.js';

function setUp() {
  const dataDir = scratchFolder();
  const logger = Object.assign(Object.create(silentLogger) as typeof silentLogger, { warn: vi.fn() });
  const config = loadConfig({ file: devNull, dataDir, env: {} });
  const options = { config, dataDir, env: {}, skills: [], stays: false, logger };
  const platform = openPlatform(options, async function* () {});
  const app = Fastify().addHook('onRequest', async (request) => {
    request.caller = create(CallerSchema, { team: 'a', roles: [String(request.headers.role)] });
  });
  onTestFinished(() => app.close().then(() => platform.close()));
  addStoreEventRoute(app, platform);
  const post = (body: object, role = 'publisher') =>
    app.inject({ method: 'POST', url: '/v1/store/events', body, headers: { role } });
  return { post, logger, queue: indexQueueOf(platform) };
}

const event = (...keys: string[]) => ({
  Records: keys.map((key) => ({ s3: { object: { key: encodeURIComponent(key) } } })),
});

test("it queues the skills that an event names, of the caller's team only, or else a reconcile", async () => {
  const { post, queue } = setUp();
  const jobs: IndexJob[] = [];
  queue.work(async (job) => void jobs.push(job));
  const keys = ['a/source/x/SKILL.md', 'a/source/x/y', 'a/skills/z.json', 'b/skills/z.json'];
  expect((await post(event(...keys.map((key) => `teams/${key}`)))).statusCode).toBe(202);
  await post(event('teams/a/workspace/file'));
  expect((await post({}, 'reader')).json().message).toContain('publisher');
  await post({ ref: 'refs/heads/main' });
  expect(jobs).toMatchObject([{ sources: ['a/x'], skills: ['a/z'], reconcile: false }, { reconcile: true }]);
});

test('an event that cannot be queued shows in the log', async () => {
  const { post, logger } = setUp();
  await post(event('teams/a/skills/z.json'));
  expect(logger.warn).toHaveBeenCalledWith(expect.anything(), 'A bucket event was dropped');
});
