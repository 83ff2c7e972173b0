import type { Skill } from '@hermes/proto';

export type RoutableSkill = Pick<
  Skill,
  'id' | 'hash' | 'name' | 'description' | 'keywords' | 'examples' | 'parametersJson' | 'body'
>;

export interface HistoryMessage {
  role: 'user' | 'assistant';
  content: string;
  /** On an assistant message: the ids of the skills used in that turn. */
  skills?: string[];
}

export interface RouteRequest {
  query: string;
  /** Oldest first, without `query`. */
  history?: HistoryMessage[];
  team: string;
  /** A skill that this refuses never appears. */
  visible?: (id: string) => boolean;
  /** Names all that `visible` depends on but the skill. Its answers are then kept until the catalog changes. */
  audience?: string;
  /** The length of `ranked`. */
  limit: number;
  /** Scores every skill, whatever it costs: the yardstick for the usual search, whose work is bounded. */
  exact?: boolean;
}

export interface RankedSkill {
  id: string;
  /** From 0 to 1. */
  confidence: number;
}

export interface Route {
  ranked: RankedSkill[];
  /** The skills to describe in full, best first. Empty when nothing fits. */
  selected: string[];
}

/** What one request taught a team's router. */
export interface Lesson {
  team: string;
  query: string;
  /** The skills that served it. */
  expected: string[];
  /** The skills that were wrong for it. */
  rejected?: string[];
}
