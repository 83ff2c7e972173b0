import { setTimeout } from 'node:timers/promises';
import { demandToken, readTls, serveGrpc, tokenIn } from '@hermes/grpc';
import type { App, Platform } from '@hermes/platform';
import type { AppName } from '@hermes/proto';
import { serveProbes } from './probes.js';
import { runApp } from './run-app.js';

const CHECK_EVERY_MS = 1000;
/** Time for the last replies to leave, and for calls that were sent before their caller heard to be turned away. */
const LINGER_MS = 500;

/** Runs an app that answers others over gRPC. */
export function runWorker(name: AppName, start: (platform: Platform) => Promise<App>): Promise<never> {
  return runApp(name, async ({ platform, services, stopping }) => {
    const { config, env, logger } = platform;
    const {
      host,
      port,
      token_env: variable,
      max_calls: maxCalls,
      drain_seconds: drainSeconds,
    } = config.cluster;
    const callerOf = demandToken(tokenIn(env, variable));
    let whyNotReady = async (): Promise<string | undefined> => 'Starting.';
    await serveProbes(platform, () => whyNotReady());

    const app = await Promise.race([start(platform), stopping.then(() => undefined)]);
    if (!app) return;
    services.push(...app.services);
    const server = await serveGrpc({
      host,
      port,
      services,
      callerOf,
      maxCalls,
      tls: readTls(config.cluster.tls),
    });
    let reported: string | undefined;
    whyNotReady = async () => {
      const why = await app.whyNotReady?.();
      if (why && why !== reported) logger.warn(`Not ready: ${why}`);
      reported = why;
      server.setServing(!why);
      return why;
    };
    await whyNotReady();
    const checking = setInterval(
      () => void whyNotReady().catch((err: unknown) => logger.warn({ err }, 'The readiness check failed')),
      CHECK_EVERY_MS,
    );
    logger.info({ port: server.port }, `Listening on ${host}:${server.port}`);

    await stopping;
    logger.info('Shutting down');
    clearInterval(checking);
    whyNotReady = async () => 'Shutting down.';
    await server.drain(drainSeconds * 1000);
    await setTimeout(LINGER_MS);
    await server.close();
  });
}
