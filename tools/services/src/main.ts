import { messageOf } from '@hermes/errors';
import type { Server } from './server-process.js';
import { startMinio, startPostgres, startRedis } from './servers.js';
import { serverSettings } from './settings.js';

const started: Server[] = [];

/** Undefined, after saying why, for a server that cannot be had: the others are still of use. */
async function tryStart<S extends Server>(starting: Promise<S>): Promise<S | undefined> {
  try {
    const server = await starting;
    started.push(server);
    return server;
  } catch (error) {
    console.error(messageOf(error));
    process.exitCode = 1;
    return undefined;
  }
}

const interrupted = new Promise((resolve) => {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, resolve);
});

console.error('Starting Redis, MinIO and PostgreSQL. Any that is missing is installed first.');
const [redis, minio, postgres] = await Promise.all([
  tryStart(startRedis({ port: 6379 })),
  tryStart(startMinio({ port: 9000 })),
  tryStart(startPostgres({ port: 5432 })),
]);

const environment = serverSettings({ redis, postgres, store: minio });

if (started.length > 0) {
  console.error('Paste this into another shell. Ctrl-C stops the servers and deletes their data.\n');
  for (const [name, value] of Object.entries(environment)) console.log(`export ${name}=${value}`);
  await interrupted;
  await Promise.all(started.map((server) => server.stop()));
}
