import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { countTokens, promptTokens } from '@hermes/context';
import type { ChatMessage, ChatRequest } from '@hermes/model';
import { callTool, runSkill, type Move, type SeenRequest } from '@hermes/scripted-model';
import { mean, readJsonLines, round, type Figures } from '../benchmark.js';
import { onStage, type Manifest, type Play } from './stage.js';

const TURNS = 20;
const SGD_SESSIONS = 10;
const ROWS = 52;

interface Exchange {
  text: string;
  skill: string;
  args: object;
  result: unknown;
  answer: string;
}

interface SgdTurn {
  user: string;
  assistant: string;
  arguments?: Record<string, object>;
  result?: unknown;
}

export const SHIPMENTS: Manifest = {
  name: 'shipments',
  description: 'List the shipments of one depot.',
  parameters: { type: 'object', properties: { depot: { type: 'integer' } }, required: ['depot'] },
};
const TRACE: Manifest = {
  name: 'trace',
  description: 'Open a trace for a lost shipment.',
  parameters: { type: 'object', properties: { id: { type: 'string' } }, required: ['id'] },
};

const idOf = (depot: number, row: number): string =>
  `SH-${createHash('sha256').update(`${depot} ${row}`).digest('hex').slice(0, 8)}`;
/** Deep in the list, where no summary reaches. */
const LOST_ROW = 31;

export function depotExchange(depot: number, rows = ROWS): Exchange {
  const shipments = Array.from({ length: rows }, (_, row) => ({
    id: idOf(depot, row),
    status: row === LOST_ROW ? 'lost' : 'in transit',
    to: ['Lisbon', 'Osaka', 'Quito', 'Tallinn'][(depot + row) % 4],
    weight_kg: ((depot * 37 + row * 11) % 900) / 10,
    due: `2031-03-${10 + (row % 19)}`,
  }));
  return {
    text: `List the shipments of depot ${depot}, and tell me how they are doing.`,
    skill: SHIPMENTS.name,
    args: { depot },
    result: { depot, shipments },
    answer: `Depot ${depot} has ${rows} shipments. One is lost, and the others are on their way to four cities.`,
  };
}

/** Large results: how fast the prompt grows, and whether the last turn can still get at the second's. */
export async function measureGrowth(): Promise<Figures> {
  const exchanges = Array.from({ length: TURNS }, (_, turn) => depotExchange(turn + 1));
  const run = (env: Record<string, string>) =>
    onStage([SHIPMENTS, TRACE], env, async (play) => {
      const sizes = await replay(play, 'growth', exchanges.slice(0, -1));
      return { ...(await useOldId(play, 'growth', sizes)), kept: keptSizes(exchanges) };
    });
  const { sizes, kept, usable } = await run({});
  const compacted = await run({ HERMES_CONTEXT_RECENT_TURNS: '6' });
  return {
    growth_ratio: round(slope(sizes) / slope(kept)),
    growth_tokens_per_turn: round(slope(sizes), 0),
    growth_tokens_per_turn_all_kept: round(slope(kept), 0),
    growth_result_tokens: round(mean(exchanges.map(({ result }) => countTokens(JSON.stringify(result)))), 0),
    old_id_usable: Number(usable),
    old_id_usable_after_compaction: Number(compacted.usable),
  };
}

/** The same on real, small results: the set's turns that have one, in order, twenty to a session. */
export async function measureSgdGrowth(data: string): Promise<Figures> {
  const folder = join(data, 'dialogues/sgd');
  const exchanges = readJsonLines<{ turns: SgdTurn[] }>(join(folder, 'dev.jsonl'))
    .flatMap(({ turns }) => turns)
    .flatMap(({ user, assistant, arguments: called = {}, result }): Exchange[] => {
      const [skill, args] = Object.entries(called)[0] ?? [];
      return skill && args && result ? [{ text: user, skill, args, result, answer: assistant }] : [];
    })
    .slice(0, TURNS * SGD_SESSIONS);
  const [ours, kept]: [number[], number[]] = [[], []];
  await onStage(readJsonLines<Manifest>(join(folder, 'catalog.jsonl')), {}, async (play) => {
    for (let from = 0; from + TURNS <= exchanges.length; from += TURNS) {
      const session = exchanges.slice(from, from + TURNS);
      ours.push(slope(await replay(play, `sgd ${from}`, session)));
      kept.push(slope(keptSizes(session)));
    }
  });
  return {
    growth_ratio_sgd: round(mean(ours) / mean(kept)),
    growth_result_tokens_sgd: round(
      mean(exchanges.map(({ result }) => countTokens(JSON.stringify(result)))),
      0,
    ),
  };
}

/** The size of each turn's first prompt. */
async function replay(play: Play, session: string, exchanges: Exchange[]): Promise<number[]> {
  const sizes: number[] = [];
  for (const { text, skill, args, result, answer } of exchanges) {
    const { requests } = await play({ session, text, result, moves: [runSkill(skill, args), answer] });
    sizes.push(promptTokens(requests[0] as ChatRequest));
  }
  return sizes;
}

/** The last turn. The script knows neither the id nor the handle, and must find each in what it is sent. */
async function useOldId(
  play: Play,
  session: string,
  before: number[],
): Promise<{ sizes: number[]; usable: boolean }> {
  const textOf = ({ messages }: SeenRequest): string => messages.map(({ content }) => content).join('\n');
  let traced: string | undefined;
  const read = (request: SeenRequest): Move => {
    const handle = /shipments \{"depot":2\} returned .*?(\.results\/[\w-]+\.json)/.exec(textOf(request))?.[1];
    return callTool('load_skill', { skill: SHIPMENTS.name, file: `${handle}#shipments[status=lost].id` });
  };
  const trace = ({ messages }: SeenRequest): Move => {
    traced = /SH-\w+/.exec(messages.at(-1)?.content ?? '')?.[0];
    return runSkill(TRACE.name, { id: traced ?? 'unknown' });
  };
  const text = 'Open a trace for the shipment that depot 2 lost.';
  const { requests } = await play({
    session,
    text,
    result: { opened: true },
    moves: [read, trace, 'The trace is open.'],
  });
  const [first] = requests as [SeenRequest];
  if (textOf(first).includes(idOf(2, LOST_ROW)))
    throw new Error('The id was in the prompt all along, so this proves nothing.');
  return { sizes: [...before, promptTokens(first as ChatRequest)], usable: traced === idOf(2, LOST_ROW) };
}

/** What the history before each turn takes if every message stays. Briefs are not counted against it. */
function keptSizes(exchanges: Exchange[]): number[] {
  const messages = exchanges.map(({ text, skill, args, result, answer }): ChatMessage[] => {
    const call = { name: 'run_skill', arguments: JSON.stringify({ skill, arguments: args }) };
    return [
      { role: 'user', content: text },
      { role: 'assistant', content: null, tool_calls: [{ id: 'call_1', type: 'function', function: call }] },
      { role: 'tool', tool_call_id: 'call_1', content: JSON.stringify(result) },
      { role: 'assistant', content: answer },
    ];
  });
  return messages.map((_, turn) => promptTokens({ messages: messages.slice(0, turn).flat() }));
}

/** Tokens a turn, by least squares, so that the size of one brief does not decide it. */
function slope(sizes: number[]): number {
  const middle = (sizes.length - 1) / 2;
  return (
    mean(sizes.map((size, turn) => size * (turn - middle))) /
    mean(sizes.map((_, turn) => (turn - middle) ** 2))
  );
}
