import { create } from '@bufbuild/protobuf';
import {
  fitRequest,
  measureZones,
  nativeTool,
  promptTokens,
  TOOLS,
  type Fitting,
  type ZoneTokens,
} from '@hermes/context';
import { toHermesError } from '@hermes/errors';
import { metricsOf } from '@hermes/metrics';
import { isContextTooLong, type ChatRequest, type Model } from '@hermes/model';
import { NarrowedWindowSchema } from '@hermes/proto';
import { stage } from '@hermes/tracing';
import type { ActiveTurn } from './active-turn.js';
import { budgetsFor } from '../memory/budgets.js';
import { compact } from '../memory/compact.js';
import { residentIndex } from './resident-index.js';

/** Providers word their real limit in too many ways to read it, so each refusal takes a third off. */
const NARROWED_TO = 2 / 3;
/** No model's window is smaller, so a refusal below this has another cause. */
const LEAST_PROMPT_TOKENS = 800;

/** The next model call, made to fit the window and its zones. */
export async function nextRequest(active: ActiveTurn, model: Model): Promise<ChatRequest> {
  try {
    return await fitRequest(fittingOf(active, model));
  } catch (error) {
    // A limit that was guessed too low must not shut the session for good.
    active.session.state.narrowed = undefined;
    if (toHermesError(error).code === 'too_large')
      metricsOf(active.parts.platform).add('context_overflows_total', { found_by: 'runtime' });
    throw error;
  }
}

/** After a provider's "context too long", narrows the session's window. True if the call is worth making again. */
export function narrowAfter({ parts, session }: ActiveTurn, request: ChatRequest, error: unknown): boolean {
  if (!isContextTooLong(error)) return false;
  const actual = Math.floor(promptTokens(request) * NARROWED_TO);
  if (actual < LEAST_PROMPT_TOKENS) return false;
  session.state.narrowed = create(NarrowedWindowSchema, { configured: parts.model?.promptLimit, actual });
  parts.logger.warn(
    `The model refused a prompt as too long; trying ${actual} tokens. Check model.context_window.`,
  );
  return true;
}

export function zonesOf(active: ActiveTurn): ZoneTokens {
  return measureZones(fittingOf(active, active.parts.model));
}

function fittingOf(active: ActiveTurn, model: Model | undefined): Fitting {
  const { parts, session, history, turn, caller } = active;
  const { config, catalog } = parts;
  const native = config.context.layout === 'native' ? turn.offered.map(({ id }) => id) : [];
  return {
    agentName: config.agent.name,
    state: session.state,
    history,
    turn,
    tools: native.length > 0 ? [...TOOLS, ...catalog.usable(native, caller).map(nativeTool)] : TOOLS,
    budgets: budgetsFor(active),
    recentTurns: config.context.recent_turns,
    async compact(count) {
      await stage('compact', () => compact(active, count, model));
      if (model) session.state.residentIndex = await residentIndex(active, model);
    },
  };
}
