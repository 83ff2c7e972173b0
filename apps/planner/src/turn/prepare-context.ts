import { buildBrief, countTokens, countTokensByLine, refOf } from '@hermes/context';
import type { Model } from '@hermes/model';
import type { Skill } from '@hermes/proto';
import type { HistoryMessage, Route } from '@hermes/router';
import { stage } from '@hermes/tracing';
import type { ActiveTurn } from './active-turn.js';
import { reloaded, reviewLoaded } from './loaded-instructions.js';
import { prewarmForTurn } from './prewarm.js';
import { residentIndex } from './resident-index.js';

/** More than any brief has room to name. */
export const RANKED = 80;
// Chosen on the public sets, where they drop most runners-up and the right skill about once in a hundred.
const SURE = 0.75;
const FAR_BEHIND = 0.4;
const ALWAYS_NAMED = 3;
const TURNS_ROUTED_WITH = 4;
/** Instructions this short go in the brief of the best match, which saves the call that would load them. */
const BRIEFED_INSTRUCTION_TOKENS = 1000;

export function routeTurn({ parts, turn, history, caller }: ActiveTurn, limit: number): Promise<Route> {
  const messages = history.slice(-TURNS_ROUTED_WITH).flatMap((past): HistoryMessage[] => [
    { role: 'user', content: past.request },
    { role: 'assistant', content: past.answer, skills: past.skillIds },
  ]);
  const query = [turn.request, ...turn.attachedPaths.filter((path) => !turn.request.includes(path))].join(
    ' ',
  );
  return stage('route', () => parts.catalog.route({ query, history: messages, limit }, caller));
}

/** The skills worth naming beside the selected ones. The surer the router is of its best, the fewer. */
export function runnersUpOf({ ranked, selected }: Route): string[] {
  const best = ranked[0]?.confidence ?? 0;
  const least = best >= SURE ? best * FAR_BEHIND : 0;
  return ranked
    .filter(
      ({ id, confidence }, rank) => !selected.includes(id) && (confidence >= least || rank < ALWAYS_NAMED),
    )
    .map(({ id }) => id);
}

/** Routes the request and writes this turn's brief, before the first model call. */
export async function prepareContext(active: ActiveTurn, model: Model): Promise<Route> {
  const {
    parts,
    turn,
    caller,
    session: { state },
  } = active;
  const { catalog, config } = parts;
  const route = await routeTurn(active, RANKED);
  prewarmForTurn(active, route);
  const earlierIds = state.residentIndex?.skillIds ?? [];
  const index = (state.residentIndex ??= await residentIndex(active, model));
  await reviewLoaded(active, route.selected);

  const selected = catalog.usable(route.selected, caller);
  const isLoaded = ({ id }: Skill): boolean => state.loaded.some(({ skill }) => skill?.id === id);
  const best =
    selected[0]?.hasInstructions && !isLoaded(selected[0]) ? await reloaded(active, selected[0]) : undefined;
  if (best && countTokens(best.text) <= BRIEFED_INSTRUCTION_TOKENS) turn.briefed = [best];
  const instructions = new Map(
    [...state.loaded, ...turn.briefed].map(({ skill, text }) => [skill?.id ?? '', text]),
  );

  const ongoing = catalog.usable(
    [...instructions.keys()].filter((id) => !route.selected.includes(id)),
    caller,
  );
  const inFull = [...selected, ...ongoing];
  const runnersUp = catalog
    .usable(runnersUpOf(route), caller)
    .filter(({ id }) => !inFull.some((skill) => skill.id === id));
  const native = config.context.layout === 'native';
  const needsSaying = ({ id, hash }: Skill): boolean =>
    index.describedHashes[index.skillIds.indexOf(id)] !== hash;

  turn.offered = inFull.map(refOf);
  turn.brief = buildBrief({
    selected: inFull.filter((skill) => needsSaying(skill) && (!native || skill.hasInstructions)),
    runnersUp: runnersUp.filter(needsSaying),
    instructions,
    gone: earlierIds.filter((id) => catalog.usable([id], caller).length === 0),
    fileSkills: [...catalog.fileSkills].sort(),
    budgetTokens: config.context.brief_tokens,
  });
  turn.skillTokens = countTokens(index.text) + countTokensByLine(turn.brief);
  return route;
}
