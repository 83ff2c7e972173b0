import { listen, startGateway, type Gateway } from '@hermes/gateway';
import { startIndexBuilder } from '@hermes/index-builder';
import { openPlatform, type App, type Platform, type PlatformOptions } from '@hermes/platform';
import { appOf, type AppName } from '@hermes/proto';
import type { Served, Transport } from '@hermes/rpc';
import { inTrace } from '@hermes/telemetry';

export interface Runtime {
  platform: Platform;
  /** Reaches every service. */
  transport: Transport;
  /** Opens the HTTP routes, which close with the runtime. */
  serve(): Promise<Gateway>;
  close(): Promise<void>;
}

/** All four apps in one process. They still meet only through proto messages. */
export async function startRuntime(options: PlatformOptions): Promise<Runtime> {
  const running = new Map<Served['service'], Transport>();
  const afterStart: Transport = async function* (method, request, call) {
    await app(appOf(method.parent));
    yield* (running.get(method.parent) as Transport)(method, request, call);
  };
  const transport: Transport = (method, request, call) =>
    (running.get(method.parent) ?? afterStart)(method, request, call);
  const platform = openPlatform(options, transport);
  const builder = await startIndexBuilder(platform);

  // Each is loaded by the first request for it, so that managing keys or releases starts no planner.
  const starts: Record<AppName, () => Promise<App>> = {
    gateway: () => startGateway(platform),
    'index-builder': async () => builder,
    'skill-executor': async () => (await import('@hermes/skill-executor')).startExecutor(platform),
    async planner() {
      await Promise.all([builder.follow(), app('skill-executor')]);
      return (await import('@hermes/planner')).startPlanner(platform);
    },
  };
  const started: Partial<Record<AppName, Promise<App>>> = {};
  const app = (name: AppName): Promise<App> =>
    (started[name] ??= inTrace(undefined, async () => {
      const made = await starts[name]();
      for (const { service, transport } of made.services) running.set(service, transport);
      return made;
    }));

  let gateway: Gateway | undefined;
  return {
    platform,
    transport,
    async serve() {
      let planner: App | undefined = undefined;
      gateway = await listen(platform, async () =>
        planner ? planner.whyNotReady?.() : 'Skills are still loading.',
      );
      [planner] = await Promise.all([app('planner'), app('gateway')]);
      return gateway;
    },
    async close() {
      await gateway?.close();
      await Promise.allSettled(Object.values(started));
      await platform.close();
    },
  };
}
