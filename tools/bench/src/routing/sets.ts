import { createHash } from 'node:crypto';
import { join } from 'node:path';
import type { HistoryMessage, RoutableSkill } from '@hermes/router';
import { readJsonLines } from '../benchmark.js';

export const ROUTING_SETS = ['metatool', 'bfcl-live', 'seal-tools', 'acebench-zh', 'skill-md'].map(
  (name) => `routing/${name}`,
);
export const DIALOGUE_SETS = ['sgd', 'bfcl-multi-turn', 'acebench-zh'].map((name) => `dialogues/${name}`);
export const NO_TOOL_SET = 'routing/metatool-notool';
export const FOLDS = 5;

export interface Example {
  query: string;
  expected: string[];
  history?: HistoryMessage[];
  /** The same for all turns of a dialogue. */
  fold: number;
}

export interface LabelledSet {
  name: string;
  skills: RoutableSkill[];
  examples: Example[];
}

interface CatalogLine {
  id: string;
  name: string;
  description: string;
  parameters?: unknown;
  body?: string;
}

interface Turn {
  user: string;
  assistant?: string;
  expected: string[];
}

type QueryLine = { id: string; query: string; expected: string[] } | { id: string; turns: Turn[] };

export function sha256(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}

/** A number from 0 to 1 that depends only on the text. */
export function draw(text: string): number {
  return parseInt(sha256(text).slice(0, 8), 16) / 2 ** 32;
}

export function readSet(data: string, name: string): LabelledSet {
  const skills = readJsonLines<CatalogLine>(join(data, name, 'catalog.jsonl')).map((line) => ({
    id: line.id,
    hash: sha256(JSON.stringify(line)),
    name: line.name,
    description: line.description,
    keywords: [],
    examples: [],
    parametersJson: line.parameters ? JSON.stringify(line.parameters) : '',
    body: line.body ?? '',
  }));
  const examples = readJsonLines<QueryLine>(join(data, name, 'dev.jsonl')).flatMap((line) => {
    if ('turns' in line) return turnsOf(line.turns, Math.floor(draw(line.id) * FOLDS));
    // By text, so that a query that two sets share is held out of both at once.
    return { query: line.query, expected: line.expected, fold: Math.floor(draw(line.query) * FOLDS) };
  });
  return { name, skills, examples };
}

function turnsOf(turns: Turn[], fold: number): Example[] {
  return turns.map(({ user, expected }, at) => ({
    query: user,
    expected,
    fold,
    history: turns.slice(0, at).flatMap((turn): HistoryMessage[] => [
      { role: 'user', content: turn.user },
      { role: 'assistant', content: turn.assistant ?? '', skills: turn.expected },
    ]),
  }));
}

/** As a caller that keeps only the ids used would send the history. */
export function withoutReplies(example: Example): Example {
  const history = example.history?.map((said) => (said.role === 'user' ? said : { ...said, content: '' }));
  return { ...example, history };
}
