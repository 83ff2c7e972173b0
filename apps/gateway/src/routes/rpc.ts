import { Readable } from 'node:stream';
import type { DescService } from '@bufbuild/protobuf';
import { framesOf, RPC_CONTENT_TYPE, type Transport } from '@hermes/rpc';
import type { FastifyInstance } from 'fastify';
import { callOf } from './request.js';

/** The services behind `hsr --url`. Each checks the caller's rights for itself. */
export function addRpcRoutes(app: FastifyInstance, services: DescService[], transport: Transport): void {
  app.addContentTypeParser(RPC_CONTENT_TYPE, { parseAs: 'buffer' }, (_request, body, done) =>
    done(null, body),
  );
  for (const service of services) {
    for (const method of service.methods) {
      app.post(`/rpc/${service.typeName}/${method.name}`, (request, reply) => {
        const body = request.body instanceof Uint8Array ? request.body : new Uint8Array();
        return reply
          .type(RPC_CONTENT_TYPE)
          .send(Readable.from(framesOf(transport(method, body, callOf(reply)))));
      });
    }
  }
}
