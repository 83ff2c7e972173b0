import { isRecord } from '@hermes/skill-format';
import * as z from 'zod';
import { configSchema } from './schema.js';

/** A configuration before it is checked. */
export type Raw = Record<string, unknown>;

export interface Key {
  path: string[];
  schema: z.core.$ZodType;
}

/** The kind of value that is wanted, whatever default or conversion is wrapped around it. */
export function bare(schema: z.core.$ZodType): z.core.$ZodType {
  const { def } = schema._zod;
  if ('innerType' in def) return bare(def.innerType as z.core.$ZodType);
  return schema instanceof z.ZodPipe ? bare(schema.in) : schema;
}

function keysUnder(wrapped: z.core.$ZodType, path: string[]): Key[] {
  const schema = bare(wrapped);
  if (!(schema instanceof z.ZodObject)) return [{ path, schema }];
  return Object.entries(schema.shape as z.ZodRawShape).flatMap(([name, child]) =>
    keysUnder(child, [...path, name]),
  );
}

/** Every key that holds a value, read off the schema. */
export const KEYS = keysUnder(configSchema, []);

export function setAt(raw: Raw, [name = '', ...rest]: string[], value: unknown): void {
  if (rest.length === 0) raw[name] = value;
  else if (isRecord((raw[name] ??= {}))) setAt(raw[name], rest, value);
}
