import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { HermesError, messageOf } from '@hermes/errors';
import { metricsOf } from '@hermes/metrics';
import type { Platform } from '@hermes/platform';

/** /healthz, /readyz and /metrics, for an app that has no other HTTP routes. */
export async function serveProbes(
  platform: Platform,
  whyNotReady: () => Promise<string | undefined>,
): Promise<Server> {
  async function replyTo(path: string | undefined): Promise<[status: number, text: string, type?: string]> {
    if (path === '/healthz') return [200, 'ok\n'];
    if (path === '/readyz') {
      const why = await whyNotReady();
      return why ? [503, `${why}\n`] : [200, 'ready\n'];
    }
    if (path !== '/metrics') return [404, 'There are only /healthz, /readyz and /metrics.\n'];
    const { text, contentType } = await metricsOf(platform).render();
    return [200, text, contentType];
  }

  const server = createServer(({ url }, response) => {
    replyTo(url?.split('?')[0]).then(
      ([status, text, type = 'text/plain']) => response.writeHead(status, { 'content-type': type }).end(text),
      (error: unknown) => response.writeHead(500).end(messageOf(error)),
    );
  });
  const { host, probe_port: port } = platform.config.cluster;
  await once(server.listen(port, host), 'listening').catch((error: unknown) => {
    throw new HermesError(
      'unavailable',
      `Cannot listen on ${host}:${port} (cluster.probe_port): ${messageOf(error)}`,
    );
  });
  return server;
}
