import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

/** The outside world that the `http` skills act on. The runtime has no say in what it counts. */
export interface Witness {
  url: string;
  /** How often the write with each id has arrived. */
  writes: Map<string, number>;
  /** The writes that have arrived and are not yet answered. */
  open: Set<string>;
  close(): void;
}

/** A write takes effect as it arrives, and is answered only after `pause`: the worst order for a crash. */
export async function startWitness(pause: (id: string) => Promise<void>): Promise<Witness> {
  const [writes, open] = [new Map<string, number>(), new Set<string>()];
  let serial = 0;
  const server = createServer((request, response) => {
    const answer = async (): Promise<void> => {
      const { id } = (await json(request)) as { id: string };
      if (request.url === '/write') {
        writes.set(id, (writes.get(id) ?? 0) + 1);
        open.add(id);
      }
      await pause(id);
      open.delete(id);
      // No two answers are alike, so a result that was replaced shows.
      response.end(JSON.stringify({ id, serial: ++serial }));
    };
    answer().catch(() => response.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, writes, open, close: () => server.close().closeAllConnections() };
}
