import type { JsonSchema } from '@hermes/skill-format';
import { distance } from 'fastest-levenshtein';
import { readingsOf } from './values.js';

type Arguments = Record<string, unknown>;

/** Names that models use for one another. */
const SYNONYMS = [
  ['path', 'file', 'filename', 'filepath'],
  ['content', 'contents', 'text', 'body'],
  ['query', 'q', 'search'],
];
const FILE_WORDS = ['path', 'file', 'filename'];
const SHORTEST_MISSPELT = 5;

const schemas = new WeakMap<object, JsonSchema>();

/** Callers share it, so change nothing in it. */
export function schemaOf(skill: { parametersJson: string }): JsonSchema {
  let schema = schemas.get(skill);
  if (!schema) schemas.set(skill, (schema = JSON.parse(skill.parametersJson || '{}') as JsonSchema));
  return schema;
}

export function wordsOf(name: string): string[] {
  return name.split(/[\s_-]+|(?<=[a-z])(?=[A-Z])/).map((word) => word.toLowerCase());
}

/** The same for `orderId`, `order_id` and `Order-ID`. */
export function plainName(name: string): string {
  return wordsOf(name).join('');
}

/** The required parameters that have neither a value nor a default. */
export function missingFrom(args: Arguments, { required = [], properties = {} }: JsonSchema): string[] {
  return required.filter((name) => args[name] === undefined && properties[name]?.default === undefined);
}

/** Many models write `null` for what they leave out. It stays where the parameter may take it. */
export function withoutNulls(args: Arguments, { properties = {} }: JsonSchema): Arguments {
  const takesNull = (name: string): boolean => [properties[name]?.type ?? 'null'].flat().includes('null');
  return Object.fromEntries(
    Object.entries(args).filter(([name, value]) => value !== null || takesNull(name)),
  );
}

/**
 * Changes what can mean one thing only. `doubts` has the parameters that could mean several, with
 * the choices. `files` is the workspace, for a call that only reads: a write may well mean a new file.
 */
export function repairArguments(
  given: Arguments,
  schema: JsonSchema,
  files: string[] = [],
): { args: Arguments; doubts: Map<string, unknown[]> } {
  const doubts = new Map<string, unknown[]>();
  const entries = Object.entries(renamed(given, schema)).map(([name, value]): [string, unknown] => {
    const property = schema.properties?.[name] ?? {};
    const isFile = typeof value === 'string' && FILE_WORDS.includes(wordsOf(name).at(-1) ?? '');
    const named = isFile ? filesNamed(value, files) : [];
    const readings = named.length > 0 ? named : readingsOf(value, property);
    if (readings.length > 1) doubts.set(name, readings);
    return [name, repairWithin(readings.length > 1 ? value : readings[0], property)];
  });
  return { args: Object.fromEntries(entries), doubts };
}

function repairWithin(value: unknown, schema: JsonSchema): unknown {
  const { items } = schema;
  if (Array.isArray(value))
    return items
      ? value.map((item: unknown) => repairArguments({ item }, { properties: { item: items } }).args.item)
      : value;
  const isObject = typeof value === 'object' && value !== null;
  return isObject && schema.properties ? repairArguments(value as Arguments, schema).args : value;
}

function renamed(args: Arguments, schema: JsonSchema): Arguments {
  const known = Object.keys(schema.properties ?? {});
  const strays = Object.keys(args).filter((name) => !known.includes(name));
  if (strays.length === 0) return args;
  const missing = missingFrom(args, schema);
  // A guess is made only where the call would fail without it.
  const fits = (stray: string, name: string): boolean =>
    plainName(stray) === plainName(name) ||
    (missing.includes(name) && isNear(plainName(stray), plainName(name)));
  const open = known.filter((name) => args[name] === undefined);
  const targetOf = (stray: string): string => {
    const [name, other] = strays.includes(stray) ? open.filter((candidate) => fits(stray, candidate)) : [];
    return name && !other && strays.filter((rival) => fits(rival, name)).length === 1 ? name : stray;
  };
  return Object.fromEntries(Object.entries(args).map(([name, value]) => [targetOf(name), value]));
}

function isNear(a: string, b: string): boolean {
  if (a === `${b}name` || b === `${a}name`) return true;
  if (SYNONYMS.some((names) => names.includes(a) && names.includes(b))) return true;
  return Math.max(a.length, b.length) >= SHORTEST_MISSPELT && !/\d/.test(a + b) && distance(a, b) === 1;
}

function filesNamed(given: string, files: string[]): string[] {
  const name = given.replace(/^(\.\/|\/?workspace\/|\/)/, '');
  const isThere = (path: string): boolean => files.some((file) => `${file}/`.startsWith(`${path}/`));
  if (isThere(given)) return [given];
  if (isThere(name)) return [name];
  // The recycle bin, and other hidden folders, hold copies that nobody means.
  return files.filter(
    (file) => !/(^|\/)\.[^/]*\//.test(file) && `/${file}`.toLowerCase().endsWith(`/${name.toLowerCase()}`),
  );
}
