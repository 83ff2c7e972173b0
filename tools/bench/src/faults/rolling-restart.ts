import { setTimeout as sleep } from 'node:timers/promises';
import type { Chats } from './chats.js';
import type { Stage } from './stage.js';
import { WatchedBatch } from './watched-batch.js';
import { itemsOf } from './workload.js';

/** What Kubernetes allows for a pod to leave its service, before the signal. */
const PRE_STOP_MS = 500;
/** More than can be done meanwhile. The rest is cancelled. */
const ITEMS = 5000;

/** Restarts every replica in turn with SIGTERM, under the chats and a batch of its own. Returns all that went wrong. */
export async function restartAll(
  { cluster, door }: Stage,
  chats: Chats,
  log: (text: string) => void,
): Promise<string[]> {
  const batch = await WatchedBatch.submit(door, itemsOf('rolling', ITEMS));
  const unclean: string[] = [];
  for (const replica of Object.values(cluster.apps).flat()) {
    log(`Restarting ${replica.name}`);
    door.withdrawn.add(replica.url);
    await sleep(PRE_STOP_MS);
    const code = await replica.kill('SIGTERM');
    if (code !== 0) unclean.push(`${replica.name} exited with ${code}`);
    await replica.start();
    door.withdrawn.delete(replica.url);
  }
  await batch.cancel();
  const spoiled = (await batch.lastResults()).filter(
    ({ status }) => !['succeeded', 'cancelled'].includes(status),
  );
  log(`Restarted all; ${JSON.stringify((await batch.progress()).counts)}`);
  return [...unclean, ...chats.errors, ...spoiled.map((result) => JSON.stringify(result))];
}
