import { APPS, type Cluster } from '@hermes/cluster';

export interface Fault {
  name: string;
  begin(): Promise<unknown>;
  /** Resolves once what was taken away is ready again. */
  end(): Promise<unknown>;
}

/** Rounds of all eight kinds of fault, each round in an order of its own. */
export function planFaults(
  cluster: Cluster,
  {
    rounds,
    random,
    setModelDown,
  }: { rounds: number; random: () => number; setModelDown: (down: boolean) => void },
): Fault[] {
  const servers = { Redis: cluster.redis, PostgreSQL: cluster.postgres, 'the store': cluster.store };
  const round = (n: number): Fault[] => [
    ...APPS.map((app) => {
      const replica = cluster.apps[app][n % cluster.apps[app].length] as Cluster['apps']['planner'][number];
      return { name: replica.name, begin: () => replica.kill('SIGKILL'), end: () => replica.start() };
    }),
    ...Object.entries(servers).map(([name, server]) => ({
      name,
      begin: () => server.kill(),
      end: () => server.restart(),
    })),
    { name: 'the model', begin: async () => setModelDown(true), end: async () => setModelDown(false) },
  ];
  return Array.from({ length: rounds }, (_, n) =>
    round(n)
      .map((fault) => ({ fault, place: random() }))
      .sort((a, b) => a.place - b.place)
      .map(({ fault }) => fault),
  ).flat();
}
