import type { Platform } from '@hermes/platform';
import { checkNesting, quotasOf } from '@hermes/policy';
import type { FastifyInstance } from 'fastify';

/** For the routes that have a caller. A request's size is limited by the server itself. */
export function addLimits(app: FastifyInstance, platform: Platform): void {
  const quotas = quotasOf(platform);
  app.addHook('onRequest', async ({ caller, routeOptions }) => {
    await quotas.takeRequest(caller);
    // The planner checks before each model call too, but by then a stream has sent its status.
    if (routeOptions.url === '/v1/chat/completions') await quotas.checkTokens(caller);
  });

  const parse = app.getDefaultJsonParser('error', 'error');
  app.addContentTypeParser<string>('application/json', { parseAs: 'string' }, (request, body, done) => {
    try {
      checkNesting(body);
    } catch (error) {
      return done(error as Error);
    }
    void parse(request, body, done);
  });
}
