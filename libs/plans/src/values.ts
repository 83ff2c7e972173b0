import type { JsonSchema } from '@hermes/skill-format';
import { readDate, readDateTime } from './dates.js';

const NUMBER = /^[+-]?(?=\.?\d)(\d+|[1-9]\d{0,2}(,\d{3})+)?(\.\d+)?(e[+-]?\d+)?$/i;

/** What a value may mean under a schema. One that does not convert is itself, and left for the schema to refuse. */
export function readingsOf(value: unknown, schema: JsonSchema): unknown[] {
  const types = [schema.type ?? []].flat();
  const options = Array.isArray(schema.enum) ? schema.enum : [];
  if (options.includes(value)) return [value];
  if (typeof value === 'number')
    return [types.join() === 'string' && Number.isSafeInteger(value) ? String(value) : value];
  if (typeof value !== 'string') return [value];

  const text = value.trim();
  const alike = options.filter((option) => String(option).toLowerCase() === text.toLowerCase());
  if (alike.length > 0) return alike;
  const dates = datesIn(text, schema);
  if (dates.length > 0) return dates;
  if (types.includes('string')) return [value];
  if (types.includes('boolean') && /^(true|false)$/i.test(text)) return [/^t/i.test(text)];
  const isNumber = (types.includes('number') || types.includes('integer')) && NUMBER.test(text);
  const number = Number(text.replaceAll(',', ''));
  return [isNumber && Number.isFinite(number) ? number : value];
}

function datesIn(text: string, { format, description }: JsonSchema): string[] {
  if (format === 'date-time') return readDateTime(text);
  return format === 'date' || /YYYY-MM-DD(?![ T]?HH)/i.test(description ?? '') ? readDate(text) : [];
}

/** A person's words as the type that a parameter wants: they also say "yes", and list things with commas. */
export function fromWords(words: string, schema: JsonSchema = {}): unknown {
  const text = words.trim();
  const types = [schema.type].flat();
  const [reading, other] = readingsOf(text, schema);
  if (other !== undefined) return text;
  if (reading !== text || types.includes('string') || schema.enum?.includes(text)) return reading;
  if (types.includes('array')) return text.split(/[,，、]/).map((item) => fromWords(item, schema.items));
  if (types.includes('boolean') && /^(yes|on|是|no|off|否)$/i.test(text)) return /^(yes|on|是)$/i.test(text);
  return text;
}
