import type { OutgoingHttpHeaders } from 'node:http';
import { toHermesError } from '@hermes/errors';
import type { FastifyReply } from 'fastify';
import { errorBody } from '../http/server.js';

/** Under the idle limits of common proxies. */
const HEARTBEAT_MS = 15_000;

/**
 * Replies with the JSON that `produce` sends, as server-sent events. The response begins only with the
 * first, so an early failure is still a status. A later one is an event that holds the error body.
 */
export async function streamEvents(
  reply: FastifyReply,
  produce: (send: (json: string) => void) => Promise<void>,
): Promise<void> {
  let unsent = '';
  function flush(): void {
    if (unsent) reply.raw.write(unsent);
    unsent = '';
  }
  function write(text: string): void {
    if (!reply.raw.headersSent) {
      reply.hijack().raw.writeHead(200, {
        ...(reply.getHeaders() as OutgoingHttpHeaders),
        'content-type': 'text/event-stream; charset=utf-8',
        'cache-control': 'no-cache',
        'x-accel-buffering': 'no',
      });
    }
    // Events that arrive together leave together, as each write is a system call.
    if (!unsent) setImmediate(flush);
    unsent += text;
  }
  const send = (data: string): void => write(`data: ${data}\n\n`);
  const heartbeat = setInterval(() => write(': working\n\n'), HEARTBEAT_MS);
  try {
    await produce(send);
  } catch (error) {
    if (!reply.raw.headersSent) throw error;
    send(JSON.stringify(errorBody(toHermesError(error))));
  } finally {
    clearInterval(heartbeat);
  }
  send('[DONE]');
  reply.raw.end(unsent);
  unsent = '';
}
