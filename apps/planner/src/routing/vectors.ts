import { setTimeout } from 'node:timers/promises';
import type { EnrichService, Skill } from '@hermes/proto';
import type { Router } from '@hermes/router';
import type { Call, Client } from '@hermes/rpc';

const SKILLS_AT_ONCE = 64;
const LOAD_EVERY_MS = 2000;

/** Has the index builder embed the skills that wait, and loads their vectors. Skills may come and go meanwhile. */
export async function embedWaiting(
  waiting: Map<string, Skill>,
  { router, builder }: { router: Router; builder: Client<typeof EnrichService> },
  call: Call,
): Promise<void> {
  let loadedAt = performance.now();
  while (waiting.size > 0) {
    const skills: Skill[] = [];
    for (const skill of waiting.values()) if (skills.push(skill) === SKILLS_AT_ONCE) break;
    await builder.embedSkills({ skills }, call);
    for (const skill of skills) if (waiting.get(skill.id) === skill) waiting.delete(skill.id);
    // Loading looks at every skill that still waits, so it is not done after each batch.
    if (waiting.size > 0 && performance.now() - loadedAt < LOAD_EVERY_MS) continue;
    await router.loadVectors(call.signal);
    await setTimeout(0, undefined, { signal: call.signal });
    loadedAt = performance.now();
  }
}
