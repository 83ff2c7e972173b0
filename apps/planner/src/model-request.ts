import { buildPrompt, fitTurn, nativeTool, promptTokens, TOOLS } from '@hermes/context';
import { HermesError } from '@hermes/errors';
import type { ChatRequest, Model } from '@hermes/model';
import { tokensOf, type ActiveTurn } from './active-turn.js';
import { residentIndex } from './prepare-context.js';

/** A compaction costs the cached prefix, so it makes room for many turns at once. */
const FILLED_AFTER_COMPACTION = 0.6;

/** The next model call, made to fit the window: old turns leave first, then this turn's long replies. */
export async function nextRequest(active: ActiveTurn, model: Model): Promise<ChatRequest> {
  for (;;) {
    const request = build(active);
    // A token is at least a byte, so most prompts need no counting.
    if (Buffer.byteLength(JSON.stringify(request)) <= model.promptLimit) return request;
    const tokens = promptTokens(request);
    if (tokens <= model.promptLimit) return request;

    // If this turn alone would not fit, dropping the conversation would be for nothing.
    const alone = promptTokens(build({ ...active, history: [] }));
    const { steps } = active.turn;
    // The last step's replies have not been read yet, so they go only if nothing else will do.
    const expendable = alone > model.promptLimit ? steps : steps.slice(0, -1);
    const crowded = alone > model.promptLimit * FILLED_AFTER_COMPACTION;
    if (crowded && fitTurn(expendable, tokens - model.promptLimit)) continue;
    if (alone > model.promptLimit) {
      throw new HermesError(
        'too_large',
        `The request and its skills take ${alone} tokens, and the prompt may take ${model.promptLimit}. ` +
          'Attach long text as a file, or raise model.context_window.',
      );
    }
    await compact(active, model, tokens - model.promptLimit * FILLED_AFTER_COMPACTION);
  }
}

function build({ parts, session, history, turn, caller }: ActiveTurn): ChatRequest {
  const { config, catalog } = parts;
  const native =
    config.context.layout === 'native'
      ? catalog.usable(
          turn.offered.map(({ id }) => id),
          caller,
        )
      : [];
  return {
    messages: buildPrompt({
      agentName: config.agent.name,
      index: session.state.residentIndex,
      history,
      turn,
    }),
    tools: [...TOOLS, ...native.map(nativeTool)],
  };
}

/** The oldest turns leave the prompt. They stay stored. */
async function compact(active: ActiveTurn, model: Model, excess: number): Promise<void> {
  const { history, session } = active;
  for (let past = history.shift(); past; past = excess > 0 ? history.shift() : undefined) {
    excess -= tokensOf(past);
    session.state.firstTurnInContext++;
  }
  session.state.residentIndex = await residentIndex(active, model);
}
