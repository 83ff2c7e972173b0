import { HermesError } from '@hermes/errors';

const SEGMENT = /[.#]?(?:([^.#[\]]+)|\[([^\]]*)\])/y;
const FIELDS_NAMED = 20;

/**
 * A part of a result: `rows[0].id`, `rows[-1]`, `rows[10:20]`, `rows[city=Oslo].id`, `rows[*].id`, `text[0:500]`.
 * A field of a list is that field of each item. Nothing in a path is evaluated.
 */
export function select(whole: unknown, path: string): unknown {
  let value = whole;
  for (let at = 0; at < path.length; at = SEGMENT.lastIndex) {
    SEGMENT.lastIndex = at;
    const [, field, bracket] = SEGMENT.exec(path) ?? [];
    if (field === undefined && bracket === undefined)
      throw new HermesError('invalid_arguments', `"${path}" is not a path such as rows[0].id.`);
    const inner = field === undefined ? within(value, (bracket ?? '').trim()) : fieldOf(value, field);
    if (inner === undefined)
      throw new HermesError(
        'invalid_arguments',
        `The result has no "${path.replace(/^[.#]/, '')}": ${found(value)}.`,
      );
    value = inner;
  }
  return value;
}

function fieldOf(value: unknown, name: string): unknown {
  if (!Array.isArray(value))
    return typeof value === 'object' && value !== null && Object.hasOwn(value, name)
      ? (value as Record<string, unknown>)[name]
      : undefined;
  if (/^\d+$/.test(name)) return value[Number(name)];
  const each = value.map((item) => fieldOf(item, name));
  return each.length > 0 && each.every((item) => item === undefined)
    ? undefined
    : each.map((item) => item ?? null);
}

function within(value: unknown, inside: string): unknown {
  const slice = /^(-?\d+)?:(-?\d+)?$/.exec(inside);
  if (slice && (Array.isArray(value) || typeof value === 'string'))
    return value.slice(Number(slice[1] ?? 0), Number(slice[2] ?? Infinity));
  if (!Array.isArray(value)) return fieldOf(value, unquoted(inside));
  if (inside === '*' || inside === '') return value;
  if (/^-?\d+$/.test(inside)) return value.at(Number(inside));
  const [, field, wanted = ''] = /^\??([^=]+)==?(.*)$/.exec(inside) ?? [];
  return field && value.filter((item) => String(fieldOf(item, field.trim())) === unquoted(wanted.trim()));
}

function unquoted(text: string): string {
  return text.replace(/^(["'])(.*)\1$/, '$2');
}

function found(value: unknown): string {
  if (Array.isArray(value)) return `there is a list of ${value.length}`;
  return typeof value === 'object' && value !== null
    ? `the fields there are ${Object.keys(value).slice(0, FIELDS_NAMED).join(', ') || 'none'}`
    : `there is ${value === null ? 'null' : `a ${typeof value}`}`;
}
