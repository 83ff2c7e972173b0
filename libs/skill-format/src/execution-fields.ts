import { create } from '@bufbuild/protobuf';
import { messageOf } from '@hermes/errors';
import { AgentSchema, CommandSchema, Effect, type Skill } from '@hermes/proto';
import { normalKey, type Field, type Fields } from './fields.js';
import { isRecord } from './json.js';
import { MAX_SCHEMA_CHARS, MAX_TRIGGERS } from './limits.js';
import { looseKey, nameAmong, readFlag, readNumber } from './spellings.js';
import { compileTrigger } from './trigger.js';
import { SkillError, warning } from './warning.js';

const EFFECTS = new Map([
  ['read', Effect.READ],
  ['idempotent', Effect.IDEMPOTENT],
  ['write', Effect.WRITE],
  ['destructive', Effect.DESTRUCTIVE],
]);
const MAX_TIMEOUT_MS = 24 * 3600 * 1000;
const MAX_RETRIES = 10;
const MAX_AGENT_STEPS = 100;
const SCHEMA_KEYS = ['type', 'properties', 'required', 'additionalProperties'];
const RUN_KINDS = 'python, node, command, http and agent';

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

function warn(skill: Skill, { file, line }: Field, message: string): void {
  skill.warnings.push(warning(file, line, message));
}

function whole(value: unknown, min: number, max: number): number | undefined {
  const number = readNumber(asText(value), { whole: true });
  return typeof number === 'number' && Number.isInteger(number) && number >= min && number <= max
    ? number
    : undefined;
}

/** `String` throws on a mapping that has a key named toString. */
function asText(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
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

function runOf(skill: Skill, field: Field): Skill['run'] {
  const refuse = (cause: string): Skill['run'] => {
    warn(skill, field, `${cause}, so the skill cannot run`);
    skill.runProblem = skill.warnings.at(-1);
    return { case: undefined };
  };
  const [entry, ...others] = isRecord(field.value) ? Object.entries(field.value) : [];
  if (!entry || others.length > 0) return refuse(`"run" must have exactly one of ${RUN_KINDS}`);
  const [kind, value] = [entry[0].toLowerCase(), entry[1]];
  switch (kind) {
    case 'python':
    case 'node': {
      const file = asText(value).replaceAll('\\', '/').replace(/^\.\//, '');
      if (!skill.files.includes(file)) return refuse(`the handler "${file}" is not in the skill's folder`);
      return { case: kind, value: file };
    }
    case 'command':
      if (!Array.isArray(value) || value.length === 0) return refuse('"run.command" must be a list of words');
      return { case: 'command', value: create(CommandSchema, { argv: value.map(asText) }) };
    case 'http':
      if (!/^https?:\/\//i.test(asText(value)) || !URL.canParse(asText(value))) {
        return refuse('"run.http" must be an http or https URL');
      }
      return { case: 'http', value: asText(value) };
    case 'agent':
      return agentOf(skill, value, refuse);
    default:
      return refuse(`"run.${kind}" is not one of ${RUN_KINDS}`);
  }
}

function agentOf(skill: Skill, value: unknown, refuse: (cause: string) => Skill['run']): Skill['run'] {
  if (!isRecord(value)) return refuse('"run.agent" must be a mapping of instructions, skills and max_steps');
  const given = Object.fromEntries(Object.entries(value).map(([key, item]) => [normalKey(key), item]));
  const { instructions = skill.body, skills = [], max_steps: steps, ...others } = given;
  const [unknown] = Object.keys(others);
  if (unknown) return refuse(`"run.agent.${unknown}" is not one of instructions, skills and max_steps`);
  if (typeof instructions !== 'string' || !instructions.trim())
    return refuse('"run.agent" needs "instructions", or a SKILL.md beside it');
  if (!Array.isArray(skills) || !skills.every((id) => typeof id === 'string'))
    return refuse('"run.agent.skills" must be a list of skill ids');
  const maxSteps = steps === undefined ? 0 : whole(steps, 1, MAX_AGENT_STEPS);
  if (maxSteps === undefined)
    return refuse(`"run.agent.max_steps" must be a whole number from 1 to ${MAX_AGENT_STEPS}`);
  return {
    case: 'agent',
    value: create(AgentSchema, { instructions: instructions.trim(), skills, maxSteps }),
  };
}
