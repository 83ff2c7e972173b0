import type { Config } from '@hermes/config';
import { HermesError, messageOf, toHermesError } from '@hermes/errors';
import { metricsOf } from '@hermes/metrics';
import type { App, Platform } from '@hermes/platform';
import { MAX_MESSAGE_BYTES } from '@hermes/rpc';
import { currentTrace, type Logger } from '@hermes/telemetry';
import type { FastifyInstance, FastifyReply } from 'fastify';
import * as z from 'zod';
import { limitLoad } from './admission.js';
import { addChannelRoutes } from './channels/routes.js';
import { addConsoleCaller, addConsoleFiles } from './console/routes.js';
import { Identity } from './identity.js';
import { addLimits } from './limits.js';
import { documented } from './routes/documented.js';
import { addGuardedRoutes } from './routes/index.js';
import { addOpenApiRoute } from './routes/openapi.js';
import { errorBody } from './routes/request.js';
import { traceRequests } from './trace-requests.js';

export interface Gateway {
  url: string;
  /** Fails readiness, lets running requests finish for a while, then cuts the rest. */
  close(): Promise<void>;
}

export async function listen(
  platform: Platform,
  whyNotReady: NonNullable<App['whyNotReady']>,
): Promise<Gateway> {
  const { config, logger } = platform;
  const identity = new Identity(platform);
  await identity.checkBeforeListening();
  const metrics = metricsOf(platform);
  const door = { platform };
  const app = await createServer(config, logger);
  let closing = false;

  traceRequests(app, platform);
  await addOpenApiRoute(app, door);
  app.addHook('onResponse', async ({ routeOptions }, { statusCode, elapsedTime }) => {
    metrics.add(
      'http_request_seconds',
      { route: routeOptions.url ?? 'unknown', status: statusCode },
      elapsedTime / 1000,
    );
  });
  const status = z.object({ status: z.string() });
  app.get(
    '/healthz',
    documented({ summary: 'Say that the process is alive', open: true, reply: status }),
    async () => ({ status: 'ok' }),
  );
  app.get(
    '/readyz',
    documented({ summary: 'Say whether it should get requests', open: true, reply: status }),
    async () => {
      const why = closing ? 'Shutting down.' : await whyNotReady();
      if (why) throw new HermesError('unavailable', why);
      return { status: 'ready' };
    },
  );
  app.get(
    '/metrics',
    documented({ summary: 'Give metrics for Prometheus', open: true, reply: 'text/plain' }),
    async (_request, reply) => {
      const { contentType, text } = await metrics.render();
      return reply.type(contentType).send(text);
    },
  );
  addConsoleFiles(app);
  // A channel's requests carry its own signature instead of a key.
  await app.register((scope) => addChannelRoutes(scope, door));

  await app.register(async (guarded) => {
    guarded.decorateRequest('caller');
    limitLoad(guarded, config.server.max_requests);
    guarded.addHook('onRequest', async (request) => {
      request.caller = {
        ...(await identity.callerOf(request.headers)),
        traceId: currentTrace()?.traceId ?? '',
      };
    });
    await addLimits(guarded, door);
    addConsoleCaller(guarded);
    await addGuardedRoutes(guarded, door);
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
      const cut = setTimeout(() => app.server.closeAllConnections(), config.cluster.drain_seconds * 1000);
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
    if (error.httpStatus >= 500 && error.code !== 'overloaded' && reply.request.url !== '/readyz') {
      logger.error({ err: thrown, route: reply.request.routeOptions.url }, 'A request failed');
    }
    // The runtime has retried the model already. OpenAI's clients obey this header.
    if (error.code === 'model_failed') reply.header('x-should-retry', 'false');
    const wait = error.retryAfterSeconds ?? (error.httpStatus === 503 ? 1 : undefined);
    if (wait !== undefined) reply.header('retry-after', Math.ceil(wait));
    void reply.code(error.httpStatus).send(errorBody(error));
  };
  const app = fastify({
    bodyLimit: MAX_MESSAGE_BYTES,
    requestTimeout: config.server.timeout_seconds * 1000,
    // A request that is on its way as we begin to close is answered, and its connection then closed.
    return503OnClosing: false,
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
