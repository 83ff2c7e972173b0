import type { ChatRequest } from '@hermes/model';
import { digestText } from './digest.js';
import type { Fitting } from './fit.js';
import { pastTurnTokens, systemText } from './prompt.js';
import { resultsOf } from './shorten.js';
import { countTokens } from './tokens.js';
import { TOOLS } from './tools.js';

const TOOLS_JSON = JSON.stringify(TOOLS);
const TOKENS_PER_MESSAGE = 4;
/** The digest's part of the memory zone. Recalled memories have the rest. */
const DIGEST_SHARE = 2 / 3;

type Zones = Record<'system' | 'memory' | 'recent' | 'results', number>;

/** In tokens. Skills have no zone: they have budgets of their own, and take room that the zones leave. */
export type ZoneTokens = Zones & { skills: number };

/** The most that the whole prompt, and each part of it, may take. */
export type Budgets = Record<'prompt' | 'system' | 'digest' | 'recalled' | 'recent' | 'results', number>;

export function budgetsOf(promptLimit: number, shares: Zones): Budgets {
  const part = (share: number): number => Math.floor(promptLimit * share);
  return {
    prompt: promptLimit,
    system: part(shares.system),
    digest: part(shares.memory * DIGEST_SHARE),
    recalled: part(shares.memory * (1 - DIGEST_SHARE)),
    recent: part(shares.recent),
    results: part(shares.results),
  };
}

/** What a request takes, tool definitions included. */
export function promptTokens(request: ChatRequest): number {
  return sizeOf(request, countTokens);
}

/** A token is at least a byte, so most prompts need no counting. */
export function fitsIn(request: ChatRequest, tokens: number): boolean {
  return sizeOf(request, (text) => Buffer.byteLength(text)) <= tokens || promptTokens(request) <= tokens;
}

function sizeOf({ messages, tools }: ChatRequest, size: (text: string) => number): number {
  return messages.reduce(
    (sum, message) => {
      const calls = 'tool_calls' in message ? size(JSON.stringify(message.tool_calls)) : 0;
      return sum + TOKENS_PER_MESSAGE + size(message.content ?? '') + calls;
    },
    size(tools === TOOLS ? TOOLS_JSON : JSON.stringify(tools ?? [])),
  );
}

export function measureZones({ agentName, state, history, turn, budgets }: Fitting): ZoneTokens {
  const sum = (counts: number[]): number => counts.reduce((total, count) => total + count, 0);
  const repliesOf = (calls: { reply?: string }[]): number =>
    sum(calls.map(({ reply = '' }) => countTokens(reply)));
  const results = repliesOf(resultsOf(turn.steps));
  return {
    system: countTokens(systemText(agentName, state.residentIndex?.text, turn)),
    memory: countTokens(digestText(state.digest, budgets.digest)) + countTokens(state.recalled),
    recent: sum(history.map(pastTurnTokens)),
    results,
    skills: countTokens(turn.brief) + repliesOf(turn.steps.flatMap((step) => step.toolCalls)) - results,
  };
}
