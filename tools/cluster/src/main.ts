import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { messageOf } from '@hermes/errors';
import { startCluster } from './cluster.js';

const USAGE = 'Usage: npm run cluster -- [--replicas N] [--port N] [--skills PATH]… [--config FILE]';
const fromHere = (path: string): string => resolve(process.env.INIT_CWD ?? '.', path);

function readOptions(): { replicas: number; port: number; skills: string[]; config?: string } {
  try {
    const { values } = parseArgs({
      options: {
        replicas: { type: 'string', default: '1' },
        port: { type: 'string', default: '8324' },
        skills: { type: 'string', multiple: true, default: [] },
        config: { type: 'string' },
      },
    });
    if (!/^[1-9]\d?$/.test(values.replicas)) throw new Error('--replicas must be from 1 to 99.');
    if (!/^\d{1,5}$/.test(values.port)) throw new Error('--port must be a number.');
    return {
      replicas: Number(values.replicas),
      port: Number(values.port),
      skills: values.skills.map(fromHere),
      config: values.config && fromHere(values.config),
    };
  } catch (error) {
    console.error(`${messageOf(error)}\n${USAGE}`);
    process.exit(2);
  }
}

const { config, ...options } = readOptions();
const interrupted = new Promise((done) =>
  ['SIGINT', 'SIGTERM', 'SIGHUP'].forEach((signal) => process.on(signal, done)),
);
// The model and the like are taken from the shell, but never the user's own servers.
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) =>
      !/^(AWS_|HERMES_(CLUSTER|DATABASE|REDIS|(SKILL_RUNTIME_+)?(CACHE|PERSISTENCE)_LAYER))/.test(name),
  ),
);

try {
  console.error(
    'Starting Redis, MinIO, PostgreSQL and the four apps. A server that is missing is installed first.',
  );
  const cluster = await startCluster({
    ...options,
    env: { ...env, ...(config && { HERMES_CONFIG: config }) },
    onLog: (name, line) => console.error(`${name.padEnd(17)} ${line}`),
  });
  for (const { name, url, pid } of Object.values(cluster.apps).flat())
    console.log(`${name.padEnd(17)} ${url}  pid ${pid}`);
  console.log(
    `\nReady. Ctrl-C stops all and deletes the data. Try:\n  npm run -s hsr -- ask "what time is it in Tokyo?" --url ${cluster.url}`,
  );
  await interrupted;
  await cluster.stop();
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
