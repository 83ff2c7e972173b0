import { Readable } from 'node:stream';
import { HermesError } from '@hermes/errors';
import { CsvError, parse } from 'csv-parse';
import { parse as parseWhole } from 'csv-parse/sync';
import type { Text } from './decode.js';
import { badLine, MAX_LINE_CHARS, TOO_LONG, UNREADABLE, type Item } from './item.js';

/** The skill that every row calls. */
export interface OneSkill {
  id: string;
  parameters: string[];
}

interface Header {
  line: number;
  delimiter: string;
  names: string[];
  /** It was typed with a space after each delimiter. */
  spaced: boolean;
}

const DELIMITERS = [',', ';', '\t', '|'];
/** In a file of one column, a comma is text. */
const NO_DELIMITER = '\0';
const HEADER_WITHIN_LINES = 30;
const TOTAL = /^\s*((grand |sub)?total|sum):?\s*$/i;
const LENIENT = { relax_column_count: true, relax_quotes: true, record_delimiter: '\n' };

const keyOf = (name: string): string =>
  name
    .trim()
    .toLowerCase()
    .replace(/[\s-]+/g, '_');

export async function* readCsv({ head, pieces }: Text, skill?: OneSkill): AsyncGenerator<Item> {
  const header = findHeader(head, skill);
  let lastEnd = header.line;
  const parser = parse({
    ...LENIENT,
    delimiter: header.delimiter,
    ltrim: header.spaced,
    max_record_size: MAX_LINE_CHARS,
    // An error drops the rows that wait to be read, so lines are counted as they are parsed.
    on_record(cells: string[], { lines }) {
      if (lines <= header.line) return null;
      const row = { line: lastEnd + 1, cells };
      lastEnd = lines;
      return row as unknown as string[];
    },
  });
  const source = Readable.from(pieces).on('error', (error) => parser.destroy(error));
  try {
    for await (const { line, cells } of source.pipe(parser) as AsyncIterable<{
      line: number;
      cells: string[];
    }>) {
      if (cells.some((cell) => cell.trim() !== '')) yield itemOf(line, cells, header, skill);
    }
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const cause = error.code === 'CSV_MAX_RECORD_SIZE' ? `the row ${TOO_LONG}, or ` : '';
    throw new HermesError('invalid_request', `line ${lastEnd + 1}: ${cause}a quote is never closed.`);
  } finally {
    source.destroy();
  }
}

/** The first line that names the most of the columns that are looked for. A title may well hold one such word. */
function findHeader(head: string, skill: OneSkill | undefined): Header {
  const telling = skill ? [...skill.parameters.map(keyOf), 'arguments', 'custom_id'] : ['prompt', 'skill'];
  let best: (Header & { score: number }) | undefined;
  for (const [i, text] of head.split('\n', HEADER_WITHIN_LINES).entries()) {
    for (const delimiter of DELIMITERS) {
      const [cells = []] = parseWhole(text, { ...LENIENT, delimiter, skip_records_with_error: true });
      // Some editors put a space between the delimiter and the quote.
      const names = cells.map((cell) => cell.trim().replace(/^"(.*)"$/, '$1'));
      const score = telling.filter((key) => names.map(keyOf).includes(key)).length;
      if (score > (best?.score ?? 0))
        best = {
          line: i + 1,
          delimiter: names.length > 1 ? delimiter : NO_DELIMITER,
          names,
          spaced: text.includes(`${delimiter} `),
          score,
        };
    }
  }
  if (!best) {
    const wanted = skill
      ? `a parameter of ${skill.id} (${skill.parameters.join(', ') || 'it has none'})`
      : 'a "prompt" or a "skill" column; for rows that are the arguments of one skill, name the skill';
    throw new HermesError('invalid_request', `The CSV needs a header row with ${wanted}.`);
  }
  const { line, names } = best;
  const twice = names.find((name, i) => name !== '' && names.map(keyOf).indexOf(keyOf(name)) < i);
  if (twice) throw new HermesError('invalid_request', `line ${line}: two columns are named "${twice}".`);
  return best;
}

function itemOf(
  line: number,
  row: string[],
  { names, delimiter }: Header,
  skill: OneSkill | undefined,
): Item {
  const cells = new Map<string, string>();
  let stray = -1;
  for (const [i, cell] of row.entries()) {
    if (cell.trim() === '') continue;
    if (i >= names.length) stray = i;
    // A column with no name, as a table's own row numbers, is no argument.
    else if (names[i]) cells.set(names[i], cell);
  }
  const take = (key: string): string => {
    const name = names.find((candidate) => keyOf(candidate) === key) ?? '';
    if (skill?.parameters.some((parameter) => keyOf(parameter) === key)) return '';
    const cell = cells.get(name) ?? '';
    cells.delete(name);
    return cell;
  };
  const skillId = skill?.id ?? take('skill').trim();
  // To a skill, "id" may be an argument.
  const customId = (take('custom_id') || (skillId && !skill ? '' : take('id'))).trim();
  const bad = (problem: string): Item => badLine(line, problem, customId);
  if (stray >= 0)
    return bad(
      `it has ${stray + 1} cells and the header ${names.length}; put quotes around text that holds the delimiter`,
    );
  if (row.some((cell) => cell.includes('\ufffd'))) return bad(UNREADABLE);

  if (!skillId) {
    const text = take('prompt');
    if (!text) return bad('it has neither a prompt nor a skill');
    return { line, customId, work: { case: 'prompt', value: { text, instructions: take('system') } } };
  }
  if (TOTAL.test(row[0] ?? '') && row.some((cell) => cell.trim() === ''))
    return bad('it looks like a row of totals, and not an item');
  const argumentsJson = take('arguments') || '{}';
  if (!isJsonObject(argumentsJson)) return bad('"arguments" is not a JSON object');
  const work = { case: 'call' as const, value: { skillId, argumentsJson } };
  return { line, customId, work, cells: Object.fromEntries(cells), semicolons: delimiter === ';' };
}

function isJsonObject(text: string): boolean {
  try {
    JSON.parse(text);
    return text.trimStart().startsWith('{');
  } catch {
    return false;
  }
}
