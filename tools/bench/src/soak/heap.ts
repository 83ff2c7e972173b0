import type { AppProcess } from '@hermes/cluster';
import { until } from '../tiers/publishing-hsr.js';

/** For the apps' NODE_OPTIONS. Yours are passed on, as for --heapsnapshot-signal. */
export const WITH_HEAP_PROBE = `${process.env.NODE_OPTIONS ?? ''} --import ${new URL('heap-probe.mjs', import.meta.url).href}`;

/** What an app holds after a forced collection. It empties the app's log. */
export async function heapMb(app: AppProcess): Promise<number> {
  app.log.length = 0;
  process.kill(pidOf(app), 'SIGUSR2');
  const answer = (): string | undefined => /^live bytes: (\d+)/m.exec(app.log.join('\n'))?.[1];
  await until(`the heap of ${app.name}`, 100, async () => answer());
  return Number(answer()) / 2 ** 20;
}

export function pidOf({ name, pid, log }: AppProcess): number {
  if (pid === undefined) throw new Error(`${name} has died.\n${log.slice(-20).join('\n')}`);
  return pid;
}
