import type { Step, ToolCall } from '@hermes/proto';
import { countTokens, cut, headOf } from './tokens.js';

const SHORT_REPLY_CHARS = 400;
const SHORTENED = '[Shortened to fit.';

const isInstructions = ({ name, argumentsJson }: ToolCall): boolean =>
  name === 'load_skill' && !argumentsJson.includes('.results/');
const tokensOf = ({ reply = '' }: ToolCall): number => countTokens(reply);

/** The calls whose replies count as results. A skill's instructions and files are none: the task depends on them. */
export function resultsOf(steps: Step[]): ToolCall[] {
  return steps.flatMap((step) => step.toolCalls).filter((call) => !isInstructions(call));
}

/**
 * Holds a turn's results to their zone. Those that the model has read go first; the unread share what is left.
 * False if they surely fit as they are.
 */
export function fitResults(steps: Step[], budgetTokens: number): boolean {
  const results = resultsOf(steps);
  // A token is at least a byte, so most results need no counting.
  if (results.reduce((sum, { reply = '' }) => sum + Buffer.byteLength(reply), 0) <= budgetTokens)
    return false;
  const total = (calls: ToolCall[]): number => calls.reduce((sum, call) => sum + tokensOf(call), 0);
  const read = resultsOf(steps.slice(0, -1));
  shorten(read, total(results) - budgetTokens);

  // However many came before, the newest get half of the zone.
  let room = Math.max(budgetTokens - total(read), budgetTokens / 2);
  const unread = resultsOf(steps.slice(-1)).sort((a, b) => tokensOf(a) - tokensOf(b));
  for (const [at, call] of unread.entries()) {
    const share = Math.floor(room / (unread.length - at));
    if (tokensOf(call) > share && isLong(call)) {
      const note = noteFor(call);
      call.reply = `${headOf(call.reply ?? '', Math.max(share - countTokens(note) - 2, 0))}\n${note}`;
    }
    room -= tokensOf(call);
  }
  return true;
}

/** Frees about `excess` tokens of these steps' replies, instructions last. False if there was nothing to free. */
export function shortenReplies(steps: Step[], excess: number): boolean {
  return shorten(
    [...resultsOf(steps), ...steps.flatMap((step) => step.toolCalls).filter(isInstructions)],
    excess,
  );
}

function shorten(calls: ToolCall[], excess: number): boolean {
  const long = calls.filter(isLong);
  for (const call of long) {
    if (excess <= 0) break;
    const note = noteFor(call);
    excess -= tokensOf(call);
    const gist = call.skillCall?.summary ?? (isInstructions(call) ? '' : (call.reply ?? ''));
    call.reply = cut(`${cut(gist, SHORT_REPLY_CHARS - note.length - 1)} ${note}`.trim(), SHORT_REPLY_CHARS);
    excess += tokensOf(call);
  }
  return long.length > 0;
}

function isLong({ reply = '' }: ToolCall): boolean {
  return reply.length > SHORT_REPLY_CHARS;
}

function noteFor({ skillCall }: ToolCall): string {
  return skillCall?.handle
    ? `${SHORTENED} For more: load_skill file ${skillCall.handle}#PATH]`
    : `${SHORTENED} Read it again if you need it.]`;
}
