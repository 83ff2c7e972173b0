import { metricsOf } from '@hermes/metrics';
import type { Platform } from '@hermes/platform';
import { inTrace, isTraceId, parseTraceparent } from '@hermes/telemetry';
import { beginStage } from '@hermes/tracing';
import type { FastifyInstance } from 'fastify';

const PROBES = ['/healthz', '/readyz', '/metrics'];
const READING_RPC = /^\/rpc\/.*\/(Get|List|Search)\w*$/;

/** Times each request, and runs it in its trace: the one that the client names, or else a new one. */
export function observeRequests(app: FastifyInstance, platform: Platform): void {
  const metrics = metricsOf(platform);
  app.addHook('onResponse', ({ routeOptions: { url: route = 'unknown' } }, reply, proceed) => {
    metrics.add('http_request_seconds', { route, status: reply.statusCode }, reply.elapsedTime / 1000);
    proceed();
  });
  app.addHook('onRequest', (request, { raw: response }, proceed) => {
    const { method, headers } = request;
    const route = request.routeOptions.url ?? 'unknown';
    if (PROBES.includes(route)) return inTrace(undefined, proceed);

    const named = headers['x-trace-id'];
    const given =
      parseTraceparent(headers.traceparent) ?? (isTraceId(named) ? { traceId: named } : undefined);
    const span = beginStage(platform, 'request', given).note({ method, route });
    // On the raw response, so that routes which write their own have it too.
    response.setHeader('x-trace-id', span.traceId);
    response.once('close', () => {
      const status = response.statusCode;
      if (status >= 400) span.fail(`http_${status}`);
      // A client that polls would otherwise push the turns out of the store.
      const idle = status < 500 && (method === 'GET' || status === 429 || READING_RPC.test(route));
      if (!idle) span.segment.owner = request.caller;
      span.note({ status }).end();
    });
    inTrace(span, proceed);
  });
}
