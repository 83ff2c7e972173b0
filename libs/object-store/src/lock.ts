/** A lock whose holder was killed is taken over after this long. A living holder keeps renewing it. */
const STALE_MS = 10_000;

/** Runs `work` while no other process, and no other caller in this one, holds the lock at `path`. */
export async function withLock<T>(path: string, work: () => T | Promise<T>): Promise<T> {
  const { lock } = await import('proper-lockfile');
  const release = await lock(path, {
    realpath: false,
    stale: STALE_MS,
    retries: { retries: 1200, minTimeout: 2, maxTimeout: 50, randomize: true },
    // The default throws from a timer, which would end the process.
    onCompromised: () => {},
  });
  try {
    return await work();
  } finally {
    await release().catch(() => {});
  }
}
