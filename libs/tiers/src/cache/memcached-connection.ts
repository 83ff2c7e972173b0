import { HermesError, messageOf } from '@hermes/errors';
import type { Client } from 'memjs';
import { SERVER_TIMEOUT_MS } from './cache.js';

export interface MemcachedConnection {
  send<T>(command: (client: Client) => Promise<T>): Promise<T>;
  close(): void;
}

/** The part of memjs's `Server` that destroys its socket and fails what is waiting on it. */
interface Abortable {
  error(cause: unknown): void;
}

/**
 * Gives memjs a deadline and a way to recover. Alone, it waits for ever on a socket that the server closed,
 * and carries half a reply over to its next socket. So a client that fails once is thrown away.
 */
export async function connectToMemcached(url: string): Promise<MemcachedConnection> {
  const { default: memjs } = await import('memjs');
  const servers = url.replace(/memcached?:\/\/|\/$/g, '');
  // Its own timers, in seconds, are set never to fire before ours.
  const options = { retries: 1, timeout: 3600, logger: { log: () => {} } };
  let current: Client | undefined;

  function discard(client: Client, cause: unknown): void {
    if (current === client) current = undefined;
    for (const server of client.servers as unknown as Abortable[]) server.error(cause);
  }

  return {
    async send(command) {
      const client = (current ??= memjs.Client.create(servers, options));
      const timer = setTimeout(() => discard(client, new Error('no answer in time')), SERVER_TIMEOUT_MS);
      try {
        return await command(client);
      } catch (cause) {
        discard(client, cause);
        throw new HermesError('unavailable', `The memcached cache failed: ${messageOf(cause)}`, { cause });
      } finally {
        clearTimeout(timer);
      }
    },
    close() {
      if (current) discard(current, new Error('it was closed'));
    },
  };
}
