import { Readable } from 'node:stream';
import { HermesError } from '@hermes/errors';
import { isRecord, looseKey, parseJson } from '@hermes/skill-format';
import { CsvError, parse } from 'csv-parse';
import { parse as parseWhole } from 'csv-parse/sync';
import { LENIENT, type Header } from './csv-header.js';
import { badLine, MAX_LINE_CHARS, TOO_LONG, UNREADABLE, type Item, type OneSkill } from './item.js';

const TOTAL = /^\s*((grand |sub)?total|sum|summe|[合总]计):?\s*$/i;

export async function* readCsv(
  pieces: AsyncIterable<string>,
  header: Header,
  skill?: OneSkill,
): AsyncGenerator<Item> {
  let lastEnd = header.line;
  const dialect = { ...LENIENT, delimiter: header.delimiter, ltrim: header.spaced };
  const parser = parse({
    ...dialect,
    max_record_size: MAX_LINE_CHARS,
    raw: true,
    // An error drops the rows that wait to be read, so lines are counted as they are parsed.
    on_record(parsed: string[], { lines }) {
      if (lines <= header.line) return null;
      const { record: cells, raw } = parsed as unknown as { record: string[]; raw: string };
      if (ranOn(cells, raw, dialect)) throw new CsvError('CSV_QUOTE_NOT_CLOSED', '');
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
      if (!isFiller(cells, header)) yield itemOf(line, cells, header, skill);
    }
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const cause = error.code === 'CSV_MAX_RECORD_SIZE' ? `the row ${TOO_LONG}, or ` : '';
    throw new HermesError('invalid_request', `line ${lastEnd + 1}: ${cause}a quote is never closed.`);
  } finally {
    source.destroy();
  }
}

/** Whether an open quote has run on to the next one, rows later. A lenient parser then keeps it in the cell. */
function ranOn(cells: string[], raw: string, dialect: object): boolean {
  if (!cells.some((cell) => cell.startsWith('"') && cell.includes('\n'))) return false;
  try {
    parseWhole(raw, { ...dialect, relax_quotes: false });
    return false;
  } catch {
    return true;
  }
}

/** An empty row, the end of a code fence, or the header again, as where files were joined. A lone word may be a value. */
function isFiller(row: string[], { names }: Header): boolean {
  const text = row.join('').trim();
  const repeatsHeader = names.length > 1 && names.every((name, i) => row[i]?.trim() === name);
  return text === '' || text === '```' || repeatsHeader;
}

function itemOf(line: number, row: string[], header: Header, skill: OneSkill | undefined): Item {
  const { names, keys, delimiter } = header;
  const cells = new Map<string, string>();
  for (const [i, cell] of row.entries()) {
    // A column with no name, as a table's own row numbers, is no argument. Exporters write ="007" to keep the zeros.
    if (names[i] && cell.trim() !== '') cells.set(names[i], cell.replace(/^="([^"]*)"$/, '$1'));
  }
  const take = (key: string): string => {
    const name = names[keys.indexOf(key)] ?? '';
    if (!name || skill?.parameters.some((parameter) => looseKey(parameter) === key)) return '';
    const cell = cells.get(name) ?? '';
    cells.delete(name);
    return cell;
  };
  const skillId = skill?.id ?? take('skill').trim();
  // To a skill, "id" may be an argument.
  const customId = (take('customid') || (skillId && !skill ? '' : take('id'))).trim();
  const bad = (problem: string): Item => badLine(line, problem, customId);
  if (spills(row, header))
    return bad(
      `it has ${row.length} cells and the header ${names.length}; put quotes around text that holds the delimiter`,
    );
  if (row.some((cell) => cell.includes('\ufffd'))) return bad(UNREADABLE);

  if (!skillId) {
    const text = take('prompt');
    if (!text) return bad('it has neither a prompt nor a skill');
    return { line, customId, work: { case: 'prompt', value: { text, instructions: take('system') } } };
  }
  if (TOTAL.test(row[0] ?? '') && row.some((cell) => cell.trim() === ''))
    return bad('it looks like a row of totals, and not an item');
  if (skill && row.length === 1 && names.length > 1 && cells.size === 0)
    return bad('it looks like a remark, and not an item');
  const argumentsJson = jsonObjectIn(take('arguments') || '{}');
  if (!argumentsJson) return bad('"arguments" is not a JSON object');
  // Where the comma is the decimal mark, spreadsheets part cells with something else.
  const pointed = delimiter === ',' ? [...cells].filter(([, cell]) => /^[^,]*\.\d{3}\D*$/.test(cell)) : [];
  return {
    line,
    customId,
    work: { case: 'call', value: { skillId, argumentsJson } },
    cells: Object.fromEntries(cells),
    spellings: Object.fromEntries(pointed.map(([name]) => [name, '.'])),
  };
}

/** A delimiter in an unquoted value moves the rest of the row along, perhaps into a last cell that was empty. */
function spills(row: string[], { names, delimiter, spaced }: Header): boolean {
  if (row.length <= names.length) return false;
  if (row.slice(names.length).some((cell) => cell.trim() !== '')) return true;
  return (
    delimiter === ',' && !spaced && /\d,\d|, \S/.test(row.map((cell) => cell.replaceAll(',', '_')).join())
  );
}

function jsonObjectIn(text: string): string | undefined {
  try {
    const value = parseJson(text);
    return isRecord(value) ? JSON.stringify(value) : undefined;
  } catch {
    return undefined;
  }
}
