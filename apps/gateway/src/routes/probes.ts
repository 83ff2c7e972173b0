import { HermesError } from '@hermes/errors';
import { metricsOf } from '@hermes/metrics';
import type { Platform } from '@hermes/platform';
import type { FastifyInstance } from 'fastify';
import * as z from 'zod';
import { documented } from '../http/documented.js';

const status = z.object({ status: z.string() });
const HEALTH = documented({ summary: 'Say that the process is alive', open: true, reply: status });
const READY = documented({ summary: 'Say whether it should get requests', open: true, reply: status });
const METRICS = documented({ summary: 'Give metrics for Prometheus', open: true, reply: 'text/plain' });

export function addProbeRoutes(
  app: FastifyInstance,
  platform: Platform,
  whyNotReady: () => Promise<string | undefined>,
): void {
  app.get('/healthz', HEALTH, async () => ({ status: 'ok' }));
  app.get('/readyz', READY, async () => {
    const why = await whyNotReady();
    if (why) throw new HermesError('unavailable', why);
    return { status: 'ready' };
  });
  app.get('/metrics', METRICS, async (_request, reply) => {
    const { contentType, text } = await metricsOf(platform).render();
    return reply.type(contentType).send(text);
  });
}
