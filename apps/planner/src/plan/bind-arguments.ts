import { HermesError, toHermesError } from '@hermes/errors';
import {
  fillReferences,
  missingFrom,
  namesIn,
  questionIn,
  repairArguments,
  schemaOf,
  withoutNulls,
} from '@hermes/plans';
import { Effect, type Skill, type SkillCall } from '@hermes/proto';
import { hashOf, schemaProblem } from '@hermes/skill-format';
import type { ActiveTurn } from '../turn/active-turn.js';
import { callsSoFar, outcomeOf, readHandle } from './call-results.js';
import type { Entry } from '../catalog/catalog.js';
import { checkCall } from '../calls/check-call.js';
import { findValue } from './find-value.js';
import { slotValue } from '../catalog/rules.js';
import { wordsFor } from '../turn/wording.js';

type Arguments = Record<string, unknown>;

export interface Question {
  parameter: string;
  text: string;
}

/** Makes a call's arguments final, and sets its digest; or returns what the user must be asked first. */
export async function bindArguments(
  active: ActiveTurn,
  call: SkillCall,
  entry: Entry,
): Promise<Question | undefined> {
  const { parts, session, turn } = active;
  const { skill } = entry;
  // A broken schema has nothing to repair or ask for, and fails the check below.
  const schema = schemaProblem(skill.parametersJson || '{}') ? {} : schemaOf(skill);
  const words = wordsFor(turn);
  // A trigger's slots are the user's own words, in which nothing is a reference.
  const byModel = call !== turn.ruleCall;
  // Before references are filled: a result's null must be refused, not widen the call by dropping a filter.
  const written = withoutNulls(JSON.parse(call.argumentsJson) as Arguments, schema);
  const [open] = Object.entries(byModel ? written : {}).filter(
    ([name, value]) => questionIn(value) && !Object.hasOwn(call.answers, name),
  );
  if (open) return { parameter: open[0], text: questionIn(open[1]) ?? '' };

  const names = byModel ? namesIn(written) : [];
  const results = new Map<string, unknown>();
  for (const name of names) results.set(name, await resultNamed(active, name));
  const given = names.length > 0 ? (fillReferences(written, results) as Arguments) : written;
  const files =
    skill.workspace && skill.effect === Effect.READ ? session.state.files.map(({ path }) => path) : [];
  const answers = Object.entries(call.answers).map(([name, text]): [string, unknown] => [
    name,
    slotValue(skill, name, text),
  ]);
  const { args: repaired } = repairArguments(
    { ...given, ...Object.fromEntries(answers.filter(([name]) => name in given)) },
    schema,
  );
  const { args, doubts } = repairArguments({ ...repaired, ...Object.fromEntries(answers) }, schema, files);
  for (const [parameter, options] of doubts)
    return {
      parameter,
      text: words.ambiguous(parameter.replaceAll('_', ' '), options.slice(0, 10).map(String)),
    };

  const notices: string[] = [];
  for (const name of missingFrom(args, schema)) {
    const { description, enum: options } = schema.properties?.[name] ?? {};
    const found = await findValue(active, skill, name, description);
    if (found) {
      args[name] = found.value;
      notices.push(`("${name}" was taken from ${found.source}: ${JSON.stringify(found.value)})`);
    } else if (!byModel || wasMissingBefore(active, skill, name)) {
      const hint = [description?.replace(/\.$/, ''), options && words.oneOf(options.map(String))].filter(
        Boolean,
      );
      return { parameter: name, text: words.missing(name.replaceAll('_', ' '), hint.join('; ')) };
    }
  }

  try {
    const json = JSON.stringify(checkCall(parts, entry, args));
    const sorted = Object.entries(JSON.parse(json) as Arguments).sort(([a], [b]) => (a < b ? -1 : 1));
    call.digest = hashOf(JSON.stringify([skill.id, sorted])).slice(0, 32);
    call.writtenJson = names.length > 0 ? call.argumentsJson : '';
    call.argumentsJson = json;
    call.notices = notices;
    if (byModel)
      call.notices.push(
        ...Object.entries(call.answers).map(
          ([name, text]) => `(Asked for "${name}", the user said: ${text})`,
        ),
      );
    return undefined;
  } catch (error) {
    const { code, message } = toHermesError(error);
    if (code !== 'invalid_arguments' || !byModel) throw error;
    // The model may never have seen the schema.
    throw new HermesError(code, `${message} Nothing was run. Its schema: ${skill.parametersJson || '{}'}`);
  }
}

async function resultNamed(active: ActiveTurn, name: string): Promise<unknown> {
  const call = callsSoFar(active).findLast((other) => other.name === name);
  const json = call ? await outcomeOf(active, call) : await readHandle(active, name);
  try {
    return JSON.parse(json);
  } catch {
    throw new HermesError('not_found', `The result "${name}" is no longer kept whole.`);
  }
}

/** The model has one chance to supply a value that it left out. After that, only the user can. */
function wasMissingBefore({ turn }: ActiveTurn, skill: Skill, name: string): boolean {
  const earlier = turn.steps.slice(0, -1).flatMap(({ toolCalls }) => toolCalls);
  return earlier.some(
    ({ skillCall }) =>
      skillCall?.skill?.id === skill.id && skillCall.summary.includes(`"${name}" is required`),
  );
}
