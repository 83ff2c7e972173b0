import { Readable } from 'node:stream';
import type { Platform } from '@hermes/platform';
import { SERVICES_OF } from '@hermes/proto';
import { framesOf, RPC_CONTENT_TYPE } from '@hermes/rpc';
import type { FastifyInstance } from 'fastify';
import { callOf } from '../http/request.js';

/** The services behind `hsr --url`. Each checks the caller's rights for itself. */
export function addRpcRoutes(app: FastifyInstance, platform: Platform): void {
  app.addContentTypeParser(RPC_CONTENT_TYPE, { parseAs: 'buffer' }, (_request, body, done) =>
    done(null, body),
  );
  for (const service of [...SERVICES_OF.gateway, ...SERVICES_OF.planner]) {
    for (const method of service.methods) {
      app.post(`/rpc/${service.typeName}/${method.name}`, (request, reply) => {
        const body = request.body instanceof Uint8Array ? request.body : new Uint8Array();
        return reply
          .type(RPC_CONTENT_TYPE)
          .send(Readable.from(framesOf(platform.peers(method, body, callOf(reply)))));
      });
    }
  }
}
