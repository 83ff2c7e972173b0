import { promptTokens } from '@hermes/context';
import type { ChatRequest } from '@hermes/model';
import { mean } from '../benchmark.js';

const CACHED_PRICE = 0.1;
const LEAST_CACHED_TOKENS = 1024;

/** The model calls of one turn, and whether the right skill came before the model without a second search. */
export interface SimulatedTurn {
  calls: ChatRequest[];
  offered: boolean;
}

export interface Costs {
  first_call_tokens: number;
  turn_tokens: number;
  turn_calls: number;
  /** Prompt tokens of a conversation, cached ones at their price. */
  bill: number;
  /** The same where another conversation has already put the tools and the system message in the cache. */
  bill_warm: number;
  offered: number;
}

export function costsOf(conversations: SimulatedTurn[][]): Costs {
  const firstTurns = conversations.map(([first]) => first?.calls ?? []);
  const bills = (warm: boolean): number =>
    mean(
      conversations.map((turns) =>
        billOf(
          turns.flatMap(({ calls }) => calls),
          warm,
        ),
      ),
    );
  return {
    first_call_tokens: mean(firstTurns.map(([call]) => (call ? promptTokens(call) : NaN))),
    turn_tokens: mean(firstTurns.map((calls) => calls.reduce((sum, call) => sum + promptTokens(call), 0))),
    turn_calls: mean(conversations.flat().map(({ calls }) => calls.length)),
    bill: bills(false),
    bill_warm: bills(true),
    offered: mean(conversations.flat().map(({ offered }) => Number(offered))),
  };
}

function billOf(calls: ChatRequest[], warm: boolean): number {
  const [first] = calls;
  let before = warm && first ? { ...first, messages: first.messages.slice(0, 1) } : undefined;
  let bill = 0;
  for (const call of calls) {
    const shared = before ? sharedTokens(before, call) : 0;
    bill += promptTokens(call) - (shared >= LEAST_CACHED_TOKENS ? shared * (1 - CACHED_PRICE) : 0);
    before = call;
  }
  return bill;
}

/** The tools and the whole messages with which both calls begin. */
function sharedTokens(before: ChatRequest, call: ChatRequest): number {
  const same = (a: unknown, b: unknown): boolean => a === b || JSON.stringify(a) === JSON.stringify(b);
  if (!same(before.tools, call.tools)) return 0;
  const differs = call.messages.findIndex((message, i) => !same(message, before.messages[i]));
  return promptTokens({ ...call, messages: differs < 0 ? call.messages : call.messages.slice(0, differs) });
}
