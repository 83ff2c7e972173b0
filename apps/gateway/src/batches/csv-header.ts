import { HermesError } from '@hermes/errors';
import { looseKey } from '@hermes/skill-format';
import { parse } from 'csv-parse/sync';
import { UNREADABLE, type OneSkill } from './item.js';

export interface Header {
  line: number;
  delimiter: string;
  names: string[];
  /** The `looseKey` of each name. */
  keys: string[];
  /** It was typed with a space after each delimiter. */
  spaced: boolean;
}

export const LENIENT = { relax_column_count: true, relax_quotes: true, record_delimiter: '\n' };

const DELIMITERS = [',', ';', '\t', '|'];
/** In a file of one column, a comma is text. */
const NO_DELIMITER = '\0';
const HEADER_WITHIN_LINES = 30;
const ID_KEYS = ['customid', 'id'];
const PROMPT_KEYS = ['prompt', 'system'];

/** The first line that names the most of the columns that are looked for. A title may well be one such word. */
export function findHeader(head: string, skill: OneSkill | undefined): Header {
  const telling = skill ? [...skill.parameters.map(looseKey), 'arguments', 'customid'] : ['prompt', 'skill'];
  let best: (Header & { score: number }) | undefined;
  for (const [i, text] of head.split('\n', HEADER_WITHIN_LINES).entries()) {
    for (const delimiter of DELIMITERS) {
      const [cells = []] = parse(text, { ...LENIENT, delimiter, skip_records_with_error: true });
      // Some editors put a space between the delimiter and the quote.
      const names = cells.map((cell) => cell.trim().replace(/^"(.*)"$/, '$1'));
      const keys = names.map(looseKey);
      const count = (wanted: string[]): number => wanted.filter((key) => keys.includes(key)).length;
      const spaced = text.includes(`${delimiter} `);
      // A tie goes to a line that has our other columns, and then to one that has several cells and is no sentence.
      const several = names.filter(Boolean).length > 1 && !spaced;
      const tieBreak = count([...ID_KEYS, 'system']) / 4 + (several ? 0.1 : 0);
      const score = count(telling) && count(telling) + tieBreak;
      if (score > (best?.score ?? 0))
        best = {
          line: i + 1,
          delimiter: names.length > 1 ? delimiter : NO_DELIMITER,
          names,
          keys,
          spaced,
          score,
        };
    }
  }
  if (!best) {
    const wanted = skill
      ? `a parameter of ${skill.id} (${skill.parameters.join(', ') || 'it has none'})`
      : 'a "prompt" or a "skill" column; for rows that are the arguments of one skill, name the skill';
    const cause = head.includes('\ufffd') ? ` Also, ${UNREADABLE}.` : '';
    throw new HermesError('invalid_request', `The CSV needs a header row with ${wanted}.${cause}`);
  }
  const { line, names, keys } = best;
  if (names.join().includes('\ufffd'))
    throw new HermesError('invalid_request', `line ${line}: ${UNREADABLE}.`);
  const twice = names.find((name, i) => name !== '' && keys.indexOf(looseKey(name)) < i);
  if (twice) throw new HermesError('invalid_request', `line ${line}: two columns are named "${twice}".`);
  return best;
}

/** What of the file does not reach an item in the way that its writer may expect. */
export function noticesOn(
  { line, names, keys }: Header,
  head: string,
  skill: OneSkill | undefined,
): string[] {
  const above = head.split('\n', line - 1).filter((text) => !/^("?sep=|```|[\s,;|]*$)/i.test(text));
  const notices = above.length > 0 ? [`The header is line ${line}; what is above it was left out.`] : [];
  // With a "skill" column, each row has parameters of its own.
  if (!skill && keys.includes('skill')) return notices;
  const known = [...ID_KEYS, ...(skill ? ['arguments', ...skill.parameters.map(looseKey)] : PROMPT_KEYS)];
  const fate = skill ? `is passed on, though it is no parameter of ${skill.id}` : 'is not used';
  const others = names.filter((name) => name !== '' && !known.includes(looseKey(name)));
  return [...notices, ...others.slice(0, HEADER_WITHIN_LINES).map((name) => `The column "${name}" ${fate}.`)];
}
