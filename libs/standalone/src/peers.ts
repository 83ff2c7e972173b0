import type { Config } from '@hermes/config';
import { HermesError } from '@hermes/errors';
import { checkPlaces, Pool, readTls, tokenIn } from '@hermes/grpc';
import { appOf, ExecutorService, TierService, type AppName } from '@hermes/proto';
import type { Transport } from '@hermes/rpc';
import { callExecutor } from './affinity.js';
import { askEveryReplica } from './every-replica.js';

export interface Peers {
  transport: Transport;
  /** The first app that this one needs, and of which no replica is serving. */
  missing(): string | undefined;
  close(): void;
}

/** Connects one app to those that it calls: a gateway to planners, and a planner to executors and index builders. */
export function connectPeers(app: AppName, { cluster }: Config, env: NodeJS.ProcessEnv): Peers {
  const tls = readTls(cluster.tls);
  const opened: Pool[] = [];
  function open(name: AppName, key: string, places: string[], tokenVariable = cluster.token_env): Pool {
    const pool = new Pool({
      name,
      tls,
      places: checkPlaces(places, `cluster.${key}`),
      token: tokenIn(env, tokenVariable),
    });
    opened.push(pool);
    return pool;
  }

  const pools: Partial<Record<AppName, Pool>> = {};
  const ofTeam = new Map<string, Pool>();
  if (app === 'gateway') pools.planner = open('planner', 'planners', cluster.planners);
  if (app === 'planner') {
    pools['index-builder'] = open('index-builder', 'index_builders', cluster.index_builders);
    for (const [team, { addresses, token_env: variable }] of Object.entries(cluster.team_executors)) {
      ofTeam.set(team, open('skill-executor', `team_executors.${team}`, addresses, variable));
    }
    if (cluster.executors.length > 0 || ofTeam.size === 0) {
      const variable = env[cluster.executor_token_env] ? cluster.executor_token_env : cluster.token_env;
      pools['skill-executor'] = open('skill-executor', 'executors', cluster.executors, variable);
    }
  }

  const transport: Transport = (method, request, call) => {
    const to = appOf(method.parent);
    if (to !== 'skill-executor') {
      if (pools[to]) return pools[to].call(method, request, call);
      throw new HermesError('internal', `A ${app} does not call a ${to}.`);
    }
    if (method.parent === TierService)
      return askEveryReplica([...ofTeam.values(), ...(pools[to] ? [pools[to]] : [])], method, request, call);
    // All executors run one image, so any can say what a skill would find there.
    const any =
      method === ExecutorService.method.inspect
        ? [...ofTeam.values()].find(({ serving }) => serving.length > 0)
        : undefined;
    const pool = any ?? ofTeam.get(call.caller.team) ?? pools[to];
    if (!pool)
      throw new HermesError(
        'not_runnable',
        `No executor serves the team "${call.caller.team}" (cluster.team_executors).`,
      );
    return callExecutor(pool, method, request, call);
  };
  return {
    transport,
    missing: () => (pools.planner?.serving.length === 0 ? 'planner' : undefined),
    close: () => opened.forEach((pool) => pool.close()),
  };
}
