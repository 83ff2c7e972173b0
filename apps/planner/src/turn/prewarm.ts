import { refOf } from '@hermes/context';
import type { Caller } from '@hermes/proto';
import type { Route } from '@hermes/router';
import type { ActiveTurn } from './active-turn.js';
import { RUNTIME, type Parts } from '../parts.js';

const MOST_AT_ONCE = 5;
const LEAST_CHANCE = 0.04;
/** How far each kind of evidence is believed. The request itself says most. */
const WEIGHT = { routed: 1, next: 0.6, usual: 0.2 };

type Chances = [id: string, chance: number][];

/** Starts what this turn will likely call, while the model thinks. */
export function prewarmForTurn(active: ActiveTurn, { ranked }: Route): void {
  onceModelIsAsked(active.parts, () => prewarmRouted(active, ranked));
}

/** Starts what usually follows a call, while the model reads its result. */
export function prewarmAfter(active: ActiveTurn, id: string): void {
  onceModelIsAsked(active.parts, () => prewarmNext(active, id));
}

/** The model's request goes out within this round of the event loop, and should not wait for a guess. */
function onceModelIsAsked({ config }: Parts, work: () => Promise<void>): void {
  if (config.skill_runtime.memory_layer.prewarm) setImmediate(() => void work());
}

async function prewarmRouted(active: ActiveTurn, ranked: Route['ranked']): Promise<void> {
  const { parts, caller, history } = active;
  const last = history.findLast((past) => past.skillIds.length > 0)?.skillIds.at(-1);
  const usual = await parts.usage.usualFor(caller, MOST_AT_ONCE);
  prewarm(parts, caller, active.session.state.id, [
    // Confidence says that a skill fits; only about one of those that fit is called.
    ...ranked
      .slice(0, MOST_AT_ONCE)
      .map(({ id, confidence }, rank): Chances[0] => [
        id,
        (WEIGHT.routed * Math.max(confidence, 0.2)) / (rank + 1),
      ]),
    ...(last ? await successors(active, last) : []),
    ...usual.map(({ id, share }): Chances[0] => [id, WEIGHT.usual * share]),
  ]);
}

async function prewarmNext(active: ActiveTurn, id: string): Promise<void> {
  const { parts, caller, turn, session } = active;
  const next = await successors(active, id);
  // The offered skills were started as the turn began, so alone they are worth no second message.
  if (next.length === 0 && turn.steps.length === 1) return;
  const stillOffered = turn.offered.filter((ref) => !turn.skillIds.includes(ref.id));
  prewarm(parts, caller, session.state.id, [
    ...next,
    ...stillOffered.map((ref): Chances[0] => [ref.id, WEIGHT.routed / (stillOffered.length + 1)]),
  ]);
}

/** Starts `warmup_skills`, which is worth it only in a process that stays. */
export function warmUp(parts: Parts): void {
  const { catalog, config, logger } = parts;
  for (const id of config.skill_runtime.memory_layer.warmup_skills) {
    // A published skill is warmed as its own team would get it.
    const caller = catalog.find(id, RUNTIME) ? RUNTIME : { ...RUNTIME, team: id.split('/')[0] ?? '' };
    if (catalog.usable([id], caller).length > 0) prewarm(parts, caller, `warm-up ${id}`, [[id, 1]]);
    else logger.warn(`warmup_skills names "${id}", which is not a skill that can be used here.`);
  }
}

export function prewarm(
  { catalog, executor, logger }: Parts,
  caller: Caller,
  sessionId: string,
  evidence: Chances,
): void {
  const chances = new Map<string, number>();
  for (const [id, chance] of evidence) chances.set(id, 1 - (1 - (chances.get(id) ?? 0)) * (1 - chance));
  const candidates = [...chances]
    .filter(([, chance]) => chance >= LEAST_CHANCE)
    .sort(([, a], [, b]) => b - a)
    .flatMap(([id, chance]) =>
      catalog
        .usable([id], caller)
        .filter(({ run }) => run.case && run.case !== 'agent')
        .map((skill) => ({ skill: refOf(skill), chance })),
    )
    .slice(0, MOST_AT_ONCE);
  if (candidates.length === 0) return;
  executor
    .prewarm({ candidates, sessionId }, { caller })
    .catch((err: unknown) => logger.debug({ err }, 'Nothing was prewarmed'));
}

async function successors({ parts, caller }: ActiveTurn, id: string): Promise<Chances> {
  const next = await parts.usage.usuallyAfter(caller.team, id, MOST_AT_ONCE);
  return next.map(({ id: nextId, share }) => [nextId, WEIGHT.next * share]);
}
