import type { Skill, Warning } from '@hermes/proto';
import { PAGE_SIZE, type Page } from '../load.js';
import { catalog } from '../services.js';

const BY_ID = 10;

export interface Found {
  skill: Skill;
  unavailable: string;
}

/** The router knows whole words, and only skills that it may offer. So a search also looks in the ids. */
export async function findSkills(
  { query, troubled, after }: { query: string; troubled: boolean; after: string },
  signal: AbortSignal,
): Promise<Page<Found> & { problems: Warning[] }> {
  const idContains = query.trim();
  const [byId, ranked] = await Promise.all([
    catalog.listSkills({ idContains, troubled, after, limit: PAGE_SIZE }, signal),
    idContains && !troubled && !after ? catalog.listSkills({ query, limit: PAGE_SIZE }, signal) : undefined,
  ]);
  // Many ids that hold the word must not push the best matches out of sight.
  const all = [...byId.skills.slice(0, BY_ID), ...(ranked?.skills ?? []), ...byId.skills.slice(BY_ID)];
  const items = new Map<string, Found>();
  for (const { skill, unavailable } of all) if (skill) items.set(skill.id, { skill, unavailable });
  const next = (byId.hasMore && byId.skills.at(-1)?.skill?.id) || '';
  return { items: [...items.values()], next, problems: byId.problems };
}
