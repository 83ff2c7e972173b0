import { messageOf } from '@hermes/errors';
import { Effect, type Skill } from '@hermes/proto';
import { asText, warn, whole } from './field-values.js';
import type { Field, Fields } from './fields.js';
import { isRecord } from './json.js';
import { MAX_SCHEMA_CHARS, MAX_TRIGGERS } from './limits.js';
import { runOf } from './run-field.js';
import { looseKey, nameAmong, readFlag } from './spellings.js';
import { compileTrigger } from './trigger.js';
import { SkillError } from './warning.js';

const EFFECTS = new Map([
  ['read', Effect.READ],
  ['idempotent', Effect.IDEMPOTENT],
  ['write', Effect.WRITE],
  ['destructive', Effect.DESTRUCTIVE],
]);
const MAX_TIMEOUT_MS = 24 * 3600 * 1000;
const MAX_RETRIES = 10;
const SCHEMA_KEYS = ['type', 'properties', 'required', 'additionalProperties'];

/** Fills in how a typed skill is called. A wrong value falls back to the safe one, with a warning. */
export function readExecutionFields(skill: Skill, fields: Fields): void {
  const read = <T>(
    key: string,
    expected: string,
    convert: (value: unknown) => T | undefined,
  ): T | undefined => {
    const field = fields.get(key);
    if (field?.value === undefined || field.value === null) return undefined;
    const value = convert(field.value);
    if (value === undefined)
      warn(skill, field, `"${key}" must be ${expected}, not ${asText(field.value).slice(0, 40)}`);
    return value;
  };

  const effect = read('effect', 'read, idempotent, write or destructive (as which it is taken)', (value) =>
    EFFECTS.get(looseKey(asText(value))),
  );
  // A misspelt "destructive" must not make a skill easier to run.
  skill.effect = effect ?? (fields.get('effect')?.value ? Effect.DESTRUCTIVE : Effect.WRITE);
  skill.timeoutMs =
    read('timeout_ms', `a whole number from 1 to ${MAX_TIMEOUT_MS}, in digits alone`, (value) =>
      whole(value, 1, MAX_TIMEOUT_MS),
    ) ?? 0;
  skill.retries = read('retries', `a whole number from 0 to ${MAX_RETRIES}`, (value) =>
    whole(value, 0, MAX_RETRIES),
  );
  skill.workspace = read('workspace', 'true or false', flag) ?? false;
  skill.state = read('state', 'true or false', flag) ?? false;
  skill.parametersJson = parametersOf(skill, fields.get('parameters'));
  skill.triggers = triggersOf(skill, fields.get('triggers'));
  const run = fields.get('run');
  if (run) skill.run = runOf(skill, run);
}

function flag(value: unknown): boolean | undefined {
  return readFlag(asText(value));
}

function parametersOf(skill: Skill, field: Field | undefined): string {
  if (field?.value === undefined || field.value === null) return '';
  // Without its schema a handler would run on unchecked arguments.
  if (!isRecord(field.value))
    throw new SkillError(field.file, field.line, '"parameters" must be a JSON Schema, in valid YAML');
  const keys = Object.keys(field.value);
  if (keys.length > 0 && !keys.some((key) => /^(\$ref|type|properties|(any|all|one)Of)$/.test(key))) {
    warn(
      skill,
      field,
      '"parameters" has no "properties", so no argument is checked; it must be a JSON Schema',
    );
  }
  for (const key of keys) {
    const meant = nameAmong(SCHEMA_KEYS, key);
    if (meant !== key) warn(skill, field, `"parameters.${key}" is ignored; JSON Schema spells it "${meant}"`);
  }
  const json = JSON.stringify(field.value);
  if (json.length > MAX_SCHEMA_CHARS)
    throw new SkillError(
      field.file,
      field.line,
      `"parameters" holds at most ${MAX_SCHEMA_CHARS / 1024} KiB of JSON`,
    );
  return json;
}

function triggersOf(skill: Skill, field: Field | undefined): string[] {
  if (!field?.value) return [];
  // A list that did not parse has been read as one string, which as a pattern would mean something else.
  if (typeof field.value === 'string' && /^(\[\s*["']|- )/.test(field.value)) {
    warn(skill, field, 'the triggers are ignored; put each pattern in single quotes');
    return [];
  }
  const patterns = [field.value].flat();
  if (patterns.length > MAX_TRIGGERS)
    throw new SkillError(field.file, field.line, `a skill has at most ${MAX_TRIGGERS} triggers`);
  return patterns.filter((pattern): pattern is string => {
    try {
      if (typeof pattern !== 'string') throw new Error('it is not a string; quote it');
      compileTrigger(pattern);
      return true;
    } catch (error) {
      warn(skill, field, `a trigger is ignored: ${messageOf(error)}`);
      return false;
    }
  });
}
