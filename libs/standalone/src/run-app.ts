import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { redactingLogger } from '@hermes/audit';
import { defaultDataDir, loadConfig, type Config } from '@hermes/config';
import { HermesError, messageOf } from '@hermes/errors';
import { openPlatform, type Platform } from '@hermes/platform';
import { appOf, type AppName } from '@hermes/proto';
import type { Served, Transport } from '@hermes/rpc';
import { connectPeers, type Peers } from './peers.js';

export interface Alone {
  platform: Platform;
  peers: Peers;
  /** The app's own services, which it reaches without gRPC. It fills this as it starts. */
  services: Served[];
  /** Resolves at SIGTERM or SIGINT. */
  stopping: Promise<unknown>;
}

/** The process around one app: arguments, configuration, signals and the exit code. `live` returns once it has drained. */
export async function runApp(app: AppName, live: (alone: Alone) => Promise<void>): Promise<never> {
  // A second signal ends the process at once.
  const stopping = new Promise((done) =>
    ['SIGINT', 'SIGTERM'].forEach((signal) => process.once(signal, done)),
  );
  try {
    const { env } = process;
    const { values } = parseArgs({
      options: {
        config: { type: 'string' },
        'data-dir': { type: 'string' },
        skills: { type: 'string', multiple: true },
      },
    });
    const dataDir = resolve(values['data-dir'] ?? defaultDataDir(env));
    const config = loadConfig({ file: values.config, dataDir, env });
    requireSharedState(app, config);
    const logger = (await redactingLogger(config, env)).child({ app });
    const peers = connectPeers(app, config, env);
    const services: Served[] = [];
    const transport: Transport = (method, request, call) => {
      if (appOf(method.parent) !== app) return peers.transport(method, request, call);
      const own = services.find(({ service }) => service === method.parent);
      if (!own)
        throw new HermesError('overloaded', `The ${app} is still starting.`, { retryAfterSeconds: 1 });
      return own.transport(method, request, call);
    };
    const skills = (values.skills ?? []).map((path) => resolve(path));
    const platform = openPlatform({ config, dataDir, skills, stays: true, env, logger }, transport);
    try {
      await live({ platform, peers, services, stopping });
    } finally {
      await platform.close();
    }
    process.exit(0);
  } catch (error) {
    console.error(`${app}: ${messageOf(error)}`);
    process.exit(1);
  }
}

/** On its own disk, an app would start well and then disagree with the others. */
function requireSharedState(app: AppName, config: Config): void {
  const { cache_layer: cache, persistence_layer: store } = config.skill_runtime;
  const missing = [
    store.backend === 'file' &&
      !store.local_path &&
      'a store that all apps reach (skill_runtime.persistence_layer)',
    app !== 'skill-executor' &&
      (cache.backend === 'local' || !cache.redis_url) &&
      'the index in Redis (skill_runtime.cache_layer.backend and redis_url)',
    app !== 'skill-executor' && !config.database.url && 'PostgreSQL (database.url)',
  ].filter(Boolean);
  if (missing.length > 0)
    throw new HermesError('invalid_config', `An app that runs alone needs ${missing.join('; ')}.`);
}
