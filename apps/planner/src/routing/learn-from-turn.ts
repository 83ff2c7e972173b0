import { CallState } from '@hermes/proto';
import { callsOf, type ActiveTurn } from '../turn/active-turn.js';

/** A shorter request, such as "yes please", takes its meaning from the conversation. */
const SHORTEST_REQUEST_BYTES = 12;

/** A skill that the model chose, and that then worked, is a confirmed use for the team's routing. */
export function learnFromTurn({ parts, turn, history, caller, route }: ActiveTurn): void {
  const { catalog, config } = parts;
  if (
    turn.dryRun ||
    !config.skill_runtime.skill_router.learn ||
    Buffer.byteLength(turn.request) < SHORTEST_REQUEST_BYTES
  )
    return;
  const worked = callsOf(turn).filter((call) => call.state === CallState.SUCCEEDED && call !== turn.ruleCall);
  // A skill that merely goes on from the last turn says little about these words.
  const expected = [...new Set(worked.map(({ skill }) => skill?.id ?? ''))].filter(
    (id) => !history.at(-1)?.skillIds.includes(id) && !catalog.find(id, caller)?.builtIn,
  );
  if (expected.length === 0) return;
  // One that only confirms what the router chose can wait the second until it is read back.
  const atOnce = expected.some((id, place) => route?.selected[place] !== id);
  catalog.routing.learnInPassing(
    { team: caller.team, user: caller.user, query: turn.request, expected },
    { atOnce },
  );
}
