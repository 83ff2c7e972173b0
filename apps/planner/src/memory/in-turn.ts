import { abridged, memoriesText } from '@hermes/context';
import { HermesError, toHermesError } from '@hermes/errors';
import { askedToRemember, memoryOf, rank, textOf, valueFor, type Fact, type Statement } from '@hermes/memory';
import { shared } from '@hermes/platform';
import { Ending, type Caller } from '@hermes/proto';
import { say, type ActiveTurn, type Events } from '../turn/active-turn.js';
import type { Parts } from '../parts.js';
import { observeRecall } from '../stats/observe.js';
import { isSecret, whyMemoryIsOff } from './allowed.js';
import { budgetsFor } from './budgets.js';

const WAIT_MS = 4000;
/** After an outage is seen, turns go without memory for this long, rather than each wait for it. */
const RETRY_AFTER_MS = 5000;
/** So many standing instructions are given even when facts would fill every place. */
const PLACES_FOR_INSTRUCTIONS = 2;
/** A request this short, such as "yes, do", takes its meaning from the one before. */
const FOLLOW_UP_BYTES = 24;
const ASKS_OF_SELF =
  /^(?:wh(?:at|ere|o|en|ich)|how old|do you (?:know|remember))\b.*\b(?:I|me|my)\b|^[^我]{0,6}我.*(?:什么|哪|谁|多[少大]|几)/is;

const ASKS_TO_FORGET =
  /^(?:(?:please|can you|could you) )*forget (?:about )?(?:my|(?:that|what|where|who|everything|all)\b.{0,30}\b(?:I|me|my))\b|^请?你?(?:帮我)?忘[记掉]我/i;

const outageOf = shared(() => ({ until: 0 }));

/**
 * Writes what the request asks to have remembered, and recalls what bears on it for the prompt.
 * It ends the turn only where there is no model to say so.
 */
export async function* answerFromMemory(active: ActiveTurn): Events<Ending | undefined> {
  const { parts, turn, caller, session } = active;
  if (turn.steps.length > 0) return undefined;
  const asked = askedToRemember(turn.request);
  const outcome = asked.length > 0 ? await remember(active, asked) : howToForget(parts, turn.request);
  const recalled =
    outcome && !parts.model
      ? []
      : ((await ifAvailable(parts, caller, () => observeRecall(parts, () => recall(active)))) ?? []);
  if (parts.model) {
    const lines = [...(outcome ? [`(Just now) ${outcome}`] : []), ...recalled.map(lineOf)];
    session.state.recalled = memoriesText(lines, budgetsFor(active).recalled);
    return undefined;
  }
  const known = ASKS_OF_SELF.test(turn.request.trim())
    ? recalled.filter(({ kind }) => kind === 'fact' || kind === 'event')
    : [];
  if (!outcome && known.length === 0) return undefined;
  const heading = inChinese(turn.request) ? '我记得：' : 'I remember:';
  yield say(turn, outcome || [heading, ...known.map((fact) => `- ${textOf(fact)}`)].join('\n'));
  return Ending.ANSWERED;
}

/** What the user has said on the very topic of a parameter, if anything. It never throws. */
export function fillFromMemory(
  parts: Parts,
  caller: Caller,
  parameter: { name: string; description?: string },
): Promise<string | undefined> {
  return ifAvailable(parts, caller, async () => {
    const { recall } = memoryOf(parts.platform);
    const facts = await recall.facts(caller);
    const value = valueFor(facts, parameter);
    recall.noteUse(
      caller,
      facts.filter((fact) => fact.value === value),
    );
    return value;
  });
}

/** Returns a sentence on what came of it. */
async function remember({ parts, caller, turn, session }: ActiveTurn, asked: Statement[]): Promise<string> {
  const chinese = inChinese(turn.request);
  const refusal = (why: string): string => `${chinese ? '没有记住。' : 'That was not remembered. '}${why}`;
  const off = whyMemoryIsOff(parts, caller) ?? (turn.dryRun ? 'This is a dry run.' : undefined);
  if (off) return refusal(off);
  if (asked.some((statement) => isSecret(parts, statement))) {
    return refusal(
      chinese
        ? '密码、密钥和卡号不会存入记忆。'
        : 'Passwords, keys and card numbers are never kept in memory.',
    );
  }
  try {
    const origin = { source: 'said', sessionId: session.state.id, at: Date.now() } as const;
    await inTime(
      memoryOf(parts.platform).store.add(
        caller,
        asked.map((statement) => ({ ...statement, ...origin })),
      ),
    );
    return `${chinese ? '已记住：' : 'Remembered: '}${abridged(asked.map(textOf).join('; '), 300)}`;
  } catch (err) {
    const { code, message } = toHermesError(err);
    if (code === 'invalid_request' || code === 'too_large') return refusal(message);
    parts.logger.warn({ err }, 'A memory could not be written');
    return refusal(chinese ? '记忆暂时无法使用，请稍后再试。' : 'Memory cannot be reached; try again later.');
  }
}

/** Only the user deletes a memory, by its id. Left to itself, a model would say that it had forgotten. */
function howToForget({ config }: Parts, request: string): string {
  if (config.memory.long_term_store === 'none' || !ASKS_TO_FORGET.test(request.trim())) return '';
  return inChinese(request)
    ? '长期记忆没有删除任何内容。请用 "hsr memory list" 查看，再用 "hsr memory forget ID" 删除。'
    : 'Nothing was deleted from long-term memory. "hsr memory list" shows it, and "hsr memory forget ID" deletes one.';
}

async function recall({ parts, caller, turn, history }: ActiveTurn): Promise<Fact[]> {
  const { retriever_top_k: most, retriever_threshold: threshold } = parts.config.memory;
  const { recall } = memoryOf(parts.platform);
  const evidence = await recall.weigh(caller, turn.request);
  if (evidence.length === 0) return [];
  let matches = rank(evidence, most, threshold).map(({ fact }) => fact);
  const before = history.at(-1)?.request;
  if (matches.length === 0 && parts.model && before && Buffer.byteLength(turn.request) <= FOLLOW_UP_BYTES) {
    matches = rank(await recall.weigh(caller, before), most, threshold).map(({ fact }) => fact);
  }
  // "Always answer in French" bears on every request, and resembles none.
  const standing = evidence
    .filter(({ fact }) => fact.kind === 'instruction' && !matches.some(({ id }) => id === fact.id))
    .map(({ fact }) => fact)
    .sort((a, b) => b.at - a.at);
  const places = most - Math.min(standing.length, PLACES_FOR_INSTRUCTIONS, most - 1);
  const facts = [...matches.slice(0, places), ...standing].slice(0, most);
  recall.noteUse(caller, facts);
  return facts;
}

/** A turn is better off with no memories than failed or kept waiting. */
async function ifAvailable<T>(parts: Parts, caller: Caller, work: () => Promise<T>): Promise<T | undefined> {
  const outage = outageOf(parts.platform);
  if (whyMemoryIsOff(parts, caller) || Date.now() < outage.until) return undefined;
  return inTime(work()).catch((err: unknown) => {
    outage.until = Date.now() + RETRY_AFTER_MS;
    parts.logger.warn({ err }, 'Long-term memory cannot be read, so turns go without it');
    return undefined;
  });
}

function inTime<T>(work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new HermesError('timeout', 'The database is too slow.')), WAIT_MS);
    void work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

function lineOf(fact: Fact): string {
  const kind = fact.kind === 'fact' ? '' : `, ${fact.kind}`;
  return `(${new Date(fact.at).toISOString().slice(0, 10)}${kind}) ${textOf(fact)}`;
}

function inChinese(text: string): boolean {
  return /\p{sc=Han}/u.test(text);
}
