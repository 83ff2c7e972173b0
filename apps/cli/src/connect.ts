import { redactingLogger } from '@hermes/audit';
import type { Config } from '@hermes/config';
import { LOCAL_ADMIN } from '@hermes/gateway';
import type { Platform } from '@hermes/platform';
import { httpTransport, type CallOptions } from '@hermes/rpc';
import { newTraceId } from '@hermes/telemetry';
import type { Command } from 'commander';
import { clientsOf, type Clients } from './clients.js';
import { startRuntime } from './runtime.js';
import { settingsOf } from './settings.js';

export interface Connection extends Clients {
  /** Pass it with each request. A gateway takes the caller from the key instead. */
  call: CallOptions;
  /** The runtime's configuration, if it is in this process. */
  config?: Config;
  platform?: Platform;
}

/** Runs a command's work against the gateway that `--url` names, or else against a runtime in this process. */
export async function connect<T>(
  command: Command,
  work: (connection: Connection) => Promise<T>,
  { stays = false, oneTurn = false } = {},
): Promise<T> {
  const { url, ...settings } = settingsOf(command);
  const { env } = process;
  const call = { caller: { ...LOCAL_ADMIN, traceId: newTraceId() } };
  if (url) return work({ ...clientsOf(httpTransport(url, env.HERMES_API_KEY)), call });

  const logger = await redactingLogger(settings.config, env, { plain: true });
  const runtime = await startRuntime({ ...settings, stays, oneTurn, env, logger });
  try {
    return await work({
      ...clientsOf(runtime.transport),
      call,
      config: settings.config,
      platform: runtime.platform,
    });
  } finally {
    await runtime.close();
  }
}
