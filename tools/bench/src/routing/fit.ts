import { writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import {
  extraFeatures,
  gateFeatures,
  merged,
  rankCandidates,
  type Features,
  type Judges,
  type Weights,
} from '@hermes/router';
import type { Observation } from './observe.js';
import { train, type Group } from './train.js';

const WEIGHTS_FILE = fileURLToPath(new URL('../../../../libs/router/src/weights.json', import.meta.url));

/** The gate sees few measures, so that it cannot learn to tell the sets apart by their style. */
const GATE_INPUTS =
  `strength shareOfRequest requestLength nameCovered descriptionCovered rarestMatch wordsDescribed inExamples catalogSize chattiness
  meaning clauseMeaning idleness inConversation usedLast lastTurnUsedSkills replyAsks earlierMessages
  nearestLesson lessonWords nearestLessonMeaning hasLessons`.split(/\s+/);

const TRAINING = {
  rank: { hidden: 16, decay: 0.1, epochs: 12 },
  gate: { hidden: 4, decay: 0.02, epochs: 40 },
  extra: { hidden: 6, decay: 0.02, epochs: 6 },
};

export function fitJudges(all: Observation[]): Judges {
  const observations = all.filter(({ evidence }) => evidence.candidates.length > 0 && !evidence.smallTalk);
  const contests = observations.map(({ evidence: { candidates }, expected, weight }): Group => ({
    rows: candidates.map(({ features }) => merged(features)),
    right: candidates.map(({ id }) => expected.includes(id)),
    weight,
  }));
  const rank = train(
    contests.filter(({ right }) => right.length > 1 && right.includes(true)),
    TRAINING.rank,
  );

  const gates: Group[] = [];
  const extras: Group[] = [];
  for (const { evidence, expected, weight } of observations) {
    const scored = rankCandidates(evidence, rank);
    gates.push({
      rows: [only(GATE_INPUTS, merged(gateFeatures(evidence, scored[0]!)))],
      right: [expected.length > 0],
      weight,
    });
    if (!expected.includes(scored[0]!.candidate.id)) continue;
    extraFeatures(scored).forEach((features, at) => {
      extras.push({
        rows: [merged(features)],
        right: [expected.includes(scored[at + 1]!.candidate.id)],
        weight,
      });
    });
  }
  return { rank, gate: train(gates, TRAINING.gate), extra: train(extras, TRAINING.extra) };
}

type Part = Pick<Observation, 'fold' | 'set'>;

/** With their namesakes, one half of the sources; each half has a set of dialogues. */
const HALF_OF_THE_SOURCES = /metatool|seal|sgd/;

/** Splits the requests in two, by fold or by source, and gives each half the judges fitted on the other. */
export function heldOutJudges(observations: Observation[], by: keyof Part): (part: Part) => Judges {
  const inFirst = ({ fold, set }: Part) => (by === 'fold' ? fold % 2 === 0 : HALF_OF_THE_SOURCES.test(set));
  const forFirst = fitJudges(observations.filter((one) => !inFirst(one)));
  const forSecond = fitJudges(observations.filter(inFirst));
  return (part) => (inFirst(part) ? forFirst : forSecond);
}

export async function saveWeights(weights: Weights): Promise<void> {
  const { format, resolveConfig } = await import('prettier');
  const options = { ...(await resolveConfig(WEIGHTS_FILE)), filepath: WEIGHTS_FILE };
  await writeFile(WEIGHTS_FILE, await format(JSON.stringify(weights), options));
}

function only(names: string[], features: Features): Features {
  return Object.fromEntries(Object.entries(features).filter(([name]) => names.includes(name)));
}
