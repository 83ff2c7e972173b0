import { devNull } from 'node:os';
import { clientsOf, startRuntime, type Clients } from '@hermes/cli';
import { loadConfig } from '@hermes/config';
import { LOCAL_ADMIN } from '@hermes/gateway';
import { ExecutorService, type CallOutcome } from '@hermes/proto';
import { createClient, type Client } from '@hermes/rpc';
import { createLogger } from '@hermes/telemetry';

export const ADMIN = { caller: LOCAL_ADMIN };

export interface Agent extends Clients {
  executor: Client<typeof ExecutorService>;
  /** One whole turn. Returns the skill calls in it. */
  ask(turn: { sessionId: string; text: string; user?: string }): Promise<CallOutcome[]>;
  close(): Promise<void>;
}

/** The real runtime, in this process, with its index complete. `env` holds its only settings. */
export async function startAgent(options: {
  dataDir: string;
  skills?: string[];
  env: Record<string, string>;
}): Promise<Agent> {
  const { dataDir, skills = [] } = options;
  const env = { HF_ENDPOINT: process.env.HF_ENDPOINT, HERMES_SECURITY_AUTO_APPROVE: '*', ...options.env };
  const config = loadConfig({ file: devNull, dataDir, env });
  const logger = await createLogger({ ...config.logging, plain: true });
  const runtime = await startRuntime({ config, dataDir, skills, stays: true, env, logger });
  const clients = clientsOf(runtime.transport);
  await clients.catalog.completeIndex({}, ADMIN);
  return {
    ...clients,
    executor: createClient(ExecutorService, runtime.transport),
    async ask({ user = LOCAL_ADMIN.user, ...turn }) {
      const calls: CallOutcome[] = [];
      for await (const { event } of clients.planner.runTurn(turn, { caller: { ...LOCAL_ADMIN, user } })) {
        if (event.case === 'callFinished') calls.push(event.value);
      }
      return calls;
    },
    close: () => runtime.close(),
  };
}
