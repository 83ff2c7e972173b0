import { HermesError, messageOf } from '@hermes/errors';
import { fromWords, readingsOf, schemaOf } from '@hermes/plans';
import type { BatchItem, Skill } from '@hermes/proto';
import { nameAmong, parseJson, readFlag, readNumber, type JsonSchema } from '@hermes/skill-format';

/** How a spreadsheet saves a long id that it took for a number. */
const ROUNDED = /^\d[.,]\d{1,5}E\+(1[1-9]|2\d)$/;
const YEAR_LAST = /^(\d\d?)[-/.](\d\d?)[-/.](\d{4})/;

/** Adds a CSV row's cells to the arguments, under the names and as the types that the skill's schema gives. */
export function withCells(
  skill: Skill,
  argumentsJson: string,
  { line, cells, spellings }: BatchItem,
): string {
  if (Object.keys(cells).length === 0) return argumentsJson;
  const { properties = {} } = schemaOf(skill);
  const added = Object.entries(cells).map(([column, cell]) => {
    const name = nameAmong(Object.keys(properties), column);
    try {
      return [name, valueOf(cell, withoutNull(properties[name]), spellings[column])];
    } catch (error) {
      const shown = JSON.stringify(cell.trim().slice(0, 60));
      throw new HermesError(
        'invalid_arguments',
        `line ${line}: "${name}" is ${shown}, which ${messageOf(error)}.`,
      );
    }
  });
  return JSON.stringify({ ...(JSON.parse(argumentsJson) as object), ...Object.fromEntries(added) });
}

/** Generated schemas write an optional number as "a number, or null". An empty cell never gets here. */
function withoutNull(schema: JsonSchema & { anyOf?: JsonSchema[] } = {}): JsonSchema {
  const [only, other] = schema.anyOf?.filter(({ type }) => type !== 'null') ?? [];
  return only && !other ? { ...schema, ...only } : schema;
}

/** `spelling` is the column's decimal mark or date order. Throws the end of a sentence about the cell. */
function valueOf(cell: string, schema: JsonSchema, spelling = ''): unknown {
  const text = cell.trim();
  const is = (type: string): boolean => [schema.type].flat().includes(type);
  if (ROUNDED.test(text) && (is('string') || is('integer')))
    throw new Error('has lost digits; format the column as text in the spreadsheet, and enter it again');
  if (is('string')) return textOf(cell, schema, spelling);
  if ((is('object') || is('array')) && /^[[{]/.test(text)) {
    try {
      return parseJson(text);
    } catch (error) {
      throw new Error(`is ${messageOf(error)}`, { cause: error });
    }
  }
  if (is('number') || is('integer')) {
    const number = readNumber(text, { whole: !is('number'), mark: spelling });
    if (typeof number === 'number') return number;
    if (!is('boolean') && !is('array')) throw new Error(number);
  }
  return (is('boolean') ? readFlag(text) : undefined) ?? fromWords(text, schema);
}

/** Text stays as it was typed, unless the schema wants a date or one of its choices. */
function textOf(cell: string, schema: JsonSchema, spelling: string): unknown {
  const text = cell.trim();
  const [reading, other] = readingsOf(cell, schema);
  if (other !== undefined && YEAR_LAST.test(text)) {
    const order = { dmy: '$3-$2-$1', mdy: '$3-$1-$2' }[spelling];
    if (order) return readingsOf(text.replace(YEAR_LAST, order), schema)[0];
  }
  if (other !== undefined)
    throw new Error(`can be read two ways; write ${JSON.stringify(reading)} or ${JSON.stringify(other)}`);
  if (schema.format === 'date' && !/^\d{4}-\d\d-\d\d$/.test(String(reading)))
    throw new Error('is not a date with its whole year; write it as YYYY-MM-DD');
  return reading;
}
