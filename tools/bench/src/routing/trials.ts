import { embedSkills, type Vectors } from '@hermes/embeddings';
import { Router, type RoutableSkill, type RouteRequest } from '@hermes/router';
import { draw, FOLDS, type Example, type LabelledSet } from './sets.js';

/** The configuration's defaults. */
export const DEFAULTS = { topK: 3, threshold: 0.6 };
export const LIMIT = 25;

/** A request, and the router to put it to. */
export interface Trial extends Example {
  router: Router;
  team: string;
}

export function requestOf({ query, history, team }: Trial): RouteRequest {
  return { query, history, team, limit: LIMIT };
}

export async function routerOver(skills: RoutableSkill[], vectors?: Vectors): Promise<Router> {
  // Figures must not depend on how busy the machine is.
  const router = new Router({
    ...DEFAULTS,
    vectors: vectors && {
      ...vectors,
      timeoutMs: 600_000,
      onFailure: (error) => {
        throw error;
      },
    },
  });
  for (const skill of skills) router.put(skill);
  if (vectors) await embedSkills(skills, vectors);
  await router.loadVectors();
  return router;
}

export function untaught(router: Router, examples: Example[]): Trial[] {
  return examples.map((example) => ({ ...example, router, team: 'untaught' }));
}

/** Each fold is asked as a team of its own, which has learned those of the other folds that `teaches` keeps. */
export async function taught(
  router: Router,
  examples: Example[],
  { name, teaches = () => true }: { name: string; teaches?: (example: Example) => boolean },
): Promise<Trial[]> {
  for (const { query, expected, fold } of examples.filter(teaches)) {
    for (let asked = 0; asked < FOLDS; asked++) {
      if (asked !== fold) router.learn({ team: `${name} ${asked}`, query, expected });
    }
  }
  await router.loadVectors();
  return examples.map((example) => ({ ...example, router, team: `${name} ${example.fold}` }));
}

/** A quarter of the skills count as just published: nothing is learned about them. */
export function needsNewSkill({ expected }: Pick<Example, 'expected'>): boolean {
  return expected.some((id) => draw(`new ${id}`) < 0.25);
}

/** Small catalogs cut from a set, each asked six requests that it can serve and three that it cannot. */
export async function inSmallCatalogs(set: LabelledSet, size: number, vectors?: Vectors): Promise<Trial[]> {
  const trials: Trial[] = [];
  for (let round = 0; round < 20; round++) {
    const shuffled = <T>(items: T[], key: (item: T) => string) =>
      items
        .map((item) => ({ item, at: draw(`${size} ${round} ${key(item)}`) }))
        .sort((a, b) => a.at - b.at)
        .map(({ item }) => item);
    const examples = shuffled(set.examples, ({ query }) => query);
    const served = examples.slice(0, 6);
    const needed = new Set(served.flatMap(({ expected }) => expected));
    const skills = shuffled(set.skills, ({ id }) => id)
      .sort((a, b) => Number(needed.has(b.id)) - Number(needed.has(a.id)))
      .slice(0, Math.max(size, needed.size));
    const unserved = examples
      .filter(({ expected }) => !skills.some(({ id }) => expected.includes(id)))
      .slice(0, 3);
    const asked = [...served, ...unserved.map((example) => ({ ...example, expected: [] }))];
    trials.push(...untaught(await routerOver(skills, vectors), asked));
  }
  return trials;
}
