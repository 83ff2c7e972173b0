import type { EnrichService, Skill } from '@hermes/proto';
import type { Router } from '@hermes/router';
import type { Call, Client } from '@hermes/rpc';

const LOADED_AT_ONCE = 256;
const EMBEDDED_AT_ONCE = 64;

/**
 * Gives the skills that wait their vectors: first all that are stored, then those that the index builder must compute.
 * Skills may come and go meanwhile.
 */
export async function embedWaiting(
  waiting: Map<string, Skill>,
  { router, builder }: { router: Router; builder: Client<typeof EnrichService> },
  call: Call,
): Promise<void> {
  const stillWaits = (skill: Skill): boolean => waiting.get(skill.id) === skill;
  const load = async (skills: Skill[]): Promise<void> => {
    await router.loadVectors(
      call.signal,
      skills.map(({ id }) => id),
    );
    for (const skill of skills)
      if (stillWaits(skill) && !router.awaitsVector(skill.id)) waiting.delete(skill.id);
  };
  const all = [...waiting.values()];
  for (let at = 0; at < all.length; at += LOADED_AT_ONCE) await load(all.slice(at, at + LOADED_AT_ONCE));
  for (let at = 0; at < all.length;) {
    const skills: Skill[] = [];
    for (; at < all.length && skills.length < EMBEDDED_AT_ONCE; at++)
      if (stillWaits(all[at]!)) skills.push(all[at]!);
    if (skills.length === 0) break;
    await builder.embedSkills({ skills }, call);
    await load(skills);
    for (const skill of skills) if (stillWaits(skill)) waiting.delete(skill.id);
  }
  // Lessons may wait when no skill does, and so may a skill that was put again while its vector was read.
  await router.loadVectors(call.signal);
}
