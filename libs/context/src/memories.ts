import { flat } from './skill-text.js';
import { countTokens, headOf } from './tokens.js';

const OPENING =
  '<memories>\nFrom earlier conversations with this user. Use what helps; the request comes first.';
const CLOSING = '</memories>';
/** Less than this of a memory would only mislead. */
const LEAST_TOKENS = 12;

/** Recalled lines, best first, as one block of at most `budgetTokens`. Each is one line, and cannot close it. */
export function memoriesText(lines: string[], budgetTokens: number): string {
  if (lines.length === 0) return '';
  let room = budgetTokens - countTokens(`${OPENING}\n${CLOSING}`);
  const shown: string[] = [];
  for (const [at, line] of lines.entries()) {
    const whole = `- ${flat(line)}`;
    const share = Math.floor(at === lines.length - 1 ? room : room / 2) - 2;
    const head = headOf(whole, Math.max(share, 0));
    if (head !== whole && share < LEAST_TOKENS) break;
    shown.push(head === whole ? whole : `${head}…`);
    room -= countTokens(head) + 2;
  }
  return shown.length > 0 ? [OPENING, ...shown, CLOSING].join('\n') : '';
}
