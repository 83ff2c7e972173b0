import { HermesError } from '@hermes/errors';
import { MAX_MESSAGE_BYTES } from '@hermes/rpc';
import type { FastifyInstance } from 'fastify';

const MAX_BODY_BYTES_HELD = 8 * MAX_MESSAGE_BYTES;

/** Past capacity a request is refused before its body is read, so memory stays bounded however many come. */
export function limitLoad(app: FastifyInstance, maxRequests: number): void {
  let [requests, bytes] = [0, 0];
  app.addHook('onRequest', async ({ headers }, reply) => {
    // A body of unknown length is counted as a fairly large one.
    const size = Math.min(
      headers['transfer-encoding'] ? MAX_MESSAGE_BYTES / 16 : Number(headers['content-length'] ?? 0),
      MAX_MESSAGE_BYTES,
    );
    if (requests >= maxRequests || bytes + size > MAX_BODY_BYTES_HELD) {
      throw new HermesError(
        'overloaded',
        'The gateway is at capacity (server.max_requests). Try again shortly.',
        { retryAfterSeconds: 1 },
      );
    }
    requests++;
    bytes += size;
    reply.raw.once('close', () => {
      requests--;
      bytes -= size;
    });
  });
}
