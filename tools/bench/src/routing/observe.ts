import type { Vectors } from '@hermes/embeddings';
import type { Evidence } from '@hermes/router';
import { CHAT } from './chat.js';
import {
  DIALOGUE_SETS,
  draw,
  FOLDS,
  NO_TOOL_SET,
  readSet,
  ROUTING_SETS,
  sha256,
  withoutReplies,
  type LabelledSet,
  type Example,
} from './sets.js';
import {
  inSmallCatalogs,
  needsNewSkill,
  requestOf,
  routerOver,
  taught,
  untaught,
  type Trial,
} from './trials.js';

const MOST_OF_A_KIND = 700;

export interface Observation extends Example {
  set: string;
  kind: string;
  weight: number;
  evidence: Evidence;
}

/** Puts every set to the router in each of the situations that the weights must serve. */
export async function observe(data: string, vectors?: Vectors): Promise<Observation[]> {
  const observations: Observation[] = [];
  /** `share` is the weight of all these trials together, however many they are. */
  async function add(set: string, kind: string, share: number, all: Trial[]): Promise<void> {
    const trials = all.filter(
      ({ query }, at) => draw(`${kind} ${at} ${query}`) < MOST_OF_A_KIND / all.length,
    );
    for (const trial of trials) {
      const { query, expected, fold, router } = trial;
      const evidence = await router.evidence(requestOf(trial));
      observations.push({ query, expected, fold, set, kind, weight: share / trials.length, evidence });
    }
  }

  const noTool = readSet(data, NO_TOOL_SET);
  const unaided = noTool.examples.filter(({ expected }) => expected.length === 0);
  const chat = CHAT.map((query, at) => ({ query, expected: [], fold: at % FOLDS }));
  for (const name of ROUTING_SETS) {
    const set = readSet(data, name);
    const router = await routerOver(set.skills, vectors);
    await add(name, 'plain', 1.3, untaught(router, set.examples));
    await add(name, 'chat', 0.15, untaught(router, chat));
    await add(name, 'unaided', 0.12, untaught(router, unaided));
    for (const [kind, share, teaches] of [
      ['learned', 0.5, () => true],
      ['learnedMost', 0.5, (example: Example) => !needsNewSkill(example)],
      ['learnedFew', 0.3, ({ query }: Example) => draw(`few ${query}`) < 0.12],
    ] as const) {
      await add(name, kind, share, await taught(router, set.examples, { name: kind, teaches }));
    }
    for (const size of [10, 50]) await add(name, `of${size}`, 0.5, await inSmallCatalogs(set, size, vectors));
    const withExamples = withOwnExamples(set);
    if (withExamples.examples.length > 0) {
      await add(
        name,
        'examples',
        0.3,
        untaught(await routerOver(withExamples.skills, vectors), withExamples.examples),
      );
      await add(name, 'examplesOf10', 0.4, await inSmallCatalogs(withExamples, 10, vectors));
    }
    await add(name, 'chatOf10', 0.05, untaught(await routerOver(set.skills.slice(0, 10), vectors), chat));
  }
  const noToolRouter = await routerOver(noTool.skills, vectors);
  await add(NO_TOOL_SET, 'plain', 1.5, untaught(noToolRouter, noTool.examples));
  await add(NO_TOOL_SET, 'learned', 0.5, await taught(noToolRouter, noTool.examples, { name: 'learned' }));
  for (const name of DIALOGUE_SETS) {
    const { skills, examples } = readSet(data, name);
    const router = await routerOver(skills, vectors);
    const wordsAlone = examples.map((turn) => ({
      ...turn,
      history: turn.history?.map(({ role, content }) => ({ role, content })),
    }));
    await add(name, 'plain', 0.5, untaught(router, examples));
    await add(name, 'noReplies', 0.5, untaught(router, examples.map(withoutReplies)));
    await add(name, 'noSkills', 0.2, untaught(router, wordsAlone));
    await add(name, 'learned', 0.3, await taught(router, examples, { name: 'learned' }));
  }
  return observations;
}

/**
 * No public set has skills with example requests, so short requests of one fold stand in for them.
 * A set whose skills are seldom asked for twice gives no requests here.
 */
function withOwnExamples({ name, skills, examples }: LabelledSet): LabelledSet {
  const lent = examples.filter(
    ({ fold, query, expected }) => fold === 0 && query.length < 200 && expected.length === 1,
  );
  const asked = examples.filter(({ fold }) => fold !== 0);
  const helped = asked.filter(({ expected }) => lent.some((one) => expected.includes(one.expected[0]!)));
  return {
    name,
    examples: helped.length > asked.length / 4 ? asked : [],
    skills: skills.map((skill) => {
      const own = lent
        .filter(({ expected }) => expected[0] === skill.id)
        .slice(0, 5)
        .map(({ query }) => query);
      return own.length > 0 ? { ...skill, examples: own, hash: sha256(skill.hash + own.join()) } : skill;
    }),
  };
}
