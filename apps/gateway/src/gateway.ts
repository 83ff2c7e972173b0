import type { DescService } from '@bufbuild/protobuf';
import type { Config } from '@hermes/config';
import { HermesError, messageOf, toHermesError } from '@hermes/errors';
import type { KeyStore } from '@hermes/keys';
import {
  CatalogService,
  KeyService,
  PlannerService,
  StoreService,
  type ExecutorService,
} from '@hermes/proto';
import { createClient, MAX_MESSAGE_BYTES, type Client, type Transport } from '@hermes/rpc';
import type { IndexQueue } from '@hermes/skill-index';
import type { Logger } from '@hermes/telemetry';
import type { FastifyInstance, FastifyReply } from 'fastify';
import { Identity, LOCAL_ADMIN } from './identity.js';
import { createMetrics } from './metrics.js';
import { addChatRoutes } from './routes/chat.js';
import { addFileRoutes } from './routes/files.js';
import { errorBody } from './routes/request.js';
import { addRpcRoutes } from './routes/rpc.js';
import { addSkillRoutes } from './routes/skills.js';
import { addBucketEventRoute } from './store/index.js';

export interface GatewayOptions {
  config: Config;
  env: Record<string, string | undefined>;
  keys: KeyStore;
  /** Reaches the planner's services, and the gateway's own. */
  transport: Transport;
  /** For its figures only: nothing outside may reach an executor. */
  executor: Client<typeof ExecutorService>;
  indexQueue: IndexQueue;
  isReady(): Promise<boolean>;
  logger: Logger;
}

export interface Gateway {
  url: string;
  /** Fails readiness, lets running requests finish for a while, then cuts the rest. */
  close(): Promise<void>;
}

const OPEN_SERVICES: DescService[] = [PlannerService, CatalogService, StoreService, KeyService];
const DRAIN_MS = 20_000;

export async function startGateway(options: GatewayOptions): Promise<Gateway> {
  const { config, transport, executor, logger } = options;
  const identity = new Identity(config, options.keys, options.env);
  await identity.checkBeforeListening();
  const metrics = await createMetrics(() => executor.getTierStats({}, { caller: LOCAL_ADMIN }));
  const app = await createServer(config, logger);
  let closing = false;

  app.addHook('onResponse', async ({ routeOptions }, { statusCode, elapsedTime }) => {
    metrics.countRequest(routeOptions.url ?? 'unknown', statusCode, elapsedTime / 1000);
  });
  app.get('/healthz', async () => ({ status: 'ok' }));
  app.get('/readyz', async () => {
    if (closing || !(await options.isReady()))
      throw new HermesError(
        'unavailable',
        closing ? 'Shutting down.' : 'Skills are still loading, or their index cannot be reached.',
      );
    return { status: 'ready' };
  });
  app.get('/metrics', async (_request, reply) => {
    const { contentType, text } = await metrics.render();
    return reply.type(contentType).send(text);
  });

  await app.register(async (guarded) => {
    guarded.decorateRequest('caller');
    guarded.addHook(
      'onRequest',
      async (request) => void (request.caller = await identity.callerOf(request.headers)),
    );
    const [planner, catalog] = [
      createClient(PlannerService, transport),
      createClient(CatalogService, transport),
    ];
    addChatRoutes(guarded, { config, planner, metrics });
    addSkillRoutes(guarded, config, { planner, catalog });
    addBucketEventRoute(guarded, { queue: options.indexQueue, callerOf: (request) => request.caller });
    await guarded.register(async (scope) => addFileRoutes(scope, config, planner));
    await guarded.register(async (scope) => addRpcRoutes(scope, OPEN_SERVICES, transport));
  });

  const { host, port } = config.server;
  const url = await app.listen({ host, port }).catch((error: unknown) => {
    throw new HermesError(
      'unavailable',
      `Cannot listen on ${host}:${port}: ${messageOf(error)}. Choose another with --port.`,
    );
  });
  return {
    url,
    async close() {
      closing = true;
      const cut = setTimeout(() => app.server.closeAllConnections(), DRAIN_MS);
      const sweep = setInterval(() => app.server.closeIdleConnections(), 100);
      await app.close();
      clearTimeout(cut);
      clearInterval(sweep);
    },
  };
}

/** A server whose every refusal, its own included, has the one error body. */
async function createServer(config: Config, logger: Logger): Promise<FastifyInstance> {
  const { fastify } = await import('fastify');
  const refuse = (thrown: unknown, reply: FastifyReply): void => {
    const status = (thrown as { statusCode?: number }).statusCode;
    const advice = {
      413: ` The limit is ${MAX_MESSAGE_BYTES / 2 ** 20} MiB.`,
      415: ' Send Content-Type: application/json.',
    }[status ?? 0];
    const code = status === 413 ? 'too_large' : 'invalid_request';
    const error =
      status && status < 500
        ? new HermesError(code, `${messageOf(thrown)}.${advice ?? ''}`)
        : toHermesError(thrown);
    if (error.httpStatus >= 500 && reply.request.url !== '/readyz') {
      logger.error({ err: thrown, route: reply.request.routeOptions.url }, 'A request failed');
    }
    // The runtime has retried the model already. OpenAI's clients obey this header.
    if (error.code === 'model_failed') reply.header('x-should-retry', 'false');
    void reply.code(error.httpStatus).send(errorBody(error));
  };
  const app = fastify({
    bodyLimit: MAX_MESSAGE_BYTES,
    requestTimeout: config.server.timeout_seconds * 1000,
    routerOptions: { maxParamLength: 8192 },
    frameworkErrors: (error, _request, reply) => refuse(error, reply),
  });
  app.removeContentTypeParser('text/plain');
  app.setErrorHandler((error, _request, reply) => refuse(error, reply));
  app.setNotFoundHandler(({ method, url }, reply) =>
    refuse(new HermesError('not_found', `There is no route ${method} ${url}.`), reply),
  );
  return app;
}
