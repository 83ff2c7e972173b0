import { hash } from 'node:crypto';

interface Candidate {
  target: string;
  load: number;
}

/** How far above the mean a replica's load may be before its keys go elsewhere. */
const HEADROOM = 1.25;
/** Below this load a replica is never too busy, or a quiet cluster would scatter its skills. */
const NEVER_BUSY = 4;

export function leastLoaded<T extends Candidate>(replicas: T[]): T | undefined {
  const least = Math.min(...replicas.map(({ load }) => load));
  const idle = replicas.filter(({ load }) => load === least);
  return idle[Math.floor(Math.random() * idle.length)];
}

/**
 * Rendezvous hashing (Thaler and Ravishankar, 1998) with bounded loads (Mirrokni, Thorup and Zadimoghaddam, 2018).
 * Every caller ranks the replicas alike for a key, and a replica that comes or goes moves only its own share.
 */
export function homeOf<T extends Candidate>(key: string, replicas: T[]): T | undefined {
  const total = replicas.reduce((sum, { load }) => sum + load, 1);
  const bound = Math.max(NEVER_BUSY, Math.ceil((HEADROOM * total) / replicas.length));
  let best: { replica: T; score: string } | undefined;
  for (const replica of replicas) {
    const score = hash('sha1', `${key} ${replica.target}`);
    if (replica.load < bound && (!best || score > best.score)) best = { replica, score };
  }
  return best?.replica;
}
