import { create } from '@bufbuild/protobuf';
import { describeInFull, describeInOneLine, functionName, refOf } from '@hermes/context';
import { HermesError, messageOf, toHermesError } from '@hermes/errors';
import { isRepeatable } from '@hermes/policy';
import { CallState, SkillCallSchema, type Skill, type SkillCall, type ToolCall } from '@hermes/proto';
import { noteUse, type ActiveTurn, type Events } from './active-turn.js';
import { checkCall } from './check-call.js';
import { keepLoaded, loadedSkill, readPart } from './loaded-instructions.js';

type Arguments = Record<string, unknown>;

const FOUND = 10;
const FOUND_IN_FULL = 3;

/**
 * Answers a search or a load, or checks a run and records it as planned. Whatever is wrong with the
 * call becomes its reply, in words that the model can act on.
 */
export async function* takeToolCall(active: ActiveTurn, call: ToolCall): Events {
  try {
    const args = argumentsOf(call);
    if (call.name === 'find_skills') call.reply = await findSkills(active, stringIn(args, 'query'));
    else if (call.name === 'load_skill') call.reply = yield* loadSkill(active, args);
    else if (call.name === 'run_skill')
      call.skillCall = await planCall(active, stringIn(args, 'skill'), skillArguments(args));
    else call.skillCall = await planCall(active, skillNamed(active, call.name), args);
  } catch (error) {
    active.signal.throwIfAborted();
    call.reply = `Error: ${toHermesError(error).message}`;
  }
}

function argumentsOf(call: ToolCall): Arguments {
  try {
    const args: unknown = JSON.parse(call.argumentsJson);
    if (typeof args === 'object' && !Array.isArray(args)) return { ...args };
    throw new Error('it is not an object');
  } catch (error) {
    // Servers parse the calls in the history, and would refuse every later request.
    call.argumentsJson = '{}';
    throw new HermesError(
      'invalid_arguments',
      `The arguments of ${call.name} are not a JSON object: ${messageOf(error)}. Call it again.`,
    );
  }
}

function stringIn(args: Arguments, name: string): string {
  const value = args[name];
  if (typeof value === 'string' && value.trim() !== '') return value.trim();
  throw new HermesError('invalid_arguments', `"${name}" is required, as a string.`);
}

/** Models also put a skill's arguments in a string, or beside `skill`. Either means one thing only. */
function skillArguments(args: Arguments): unknown {
  const given =
    args.arguments ??
    Object.fromEntries(Object.entries(args).filter(([key]) => key !== 'skill' && key !== 'arguments'));
  try {
    return typeof given === 'string' ? JSON.parse(given.trim() || '{}') : given;
  } catch {
    return given;
  }
}

/** A function of the `native` layout, or a skill that the model called as if it were one. */
function skillNamed({ parts, turn, caller }: ActiveTurn, name: string): string {
  const id =
    turn.offered.find((ref) => functionName(ref.id) === name)?.id ??
    parts.catalog.find(name, caller)?.skill.id;
  if (id !== undefined) return id;
  throw new HermesError(
    'not_found',
    `There is no tool "${name}". The tools are find_skills, load_skill and run_skill.`,
  );
}

function offer({ turn }: ActiveTurn, skill: Skill): void {
  if (!turn.offered.some(({ id }) => id === skill.id)) turn.offered.push(refOf(skill));
}

async function findSkills(active: ActiveTurn, query: string): Promise<string> {
  const { catalog } = active.parts;
  const { ranked } = await catalog.route({ query, limit: FOUND }, active.caller);
  const skills = catalog.usable(
    ranked.map(({ id }) => id),
    active.caller,
  );
  for (const skill of skills.slice(0, FOUND_IN_FULL)) offer(active, skill);
  const found = skills.map((skill, rank) =>
    rank < FOUND_IN_FULL ? describeInFull(skill) : describeInOneLine(skill),
  );
  return (
    found.join('\n') || 'No skill matches. Try other words, or tell the user that you have no skill for it.'
  );
}

async function* loadSkill(active: ActiveTurn, args: Arguments): Events<string> {
  const {
    parts,
    turn,
    caller,
    session: { state },
  } = active;
  const { skill, unavailable } = await parts.catalog.require(stringIn(args, 'skill'), caller);
  if (unavailable) throw new HermesError('not_runnable', `${skill.id} cannot be used here: ${unavailable}.`);
  const file = typeof args.file === 'string' && !/^(\.\/)?skill\.md$/i.test(args.file) ? args.file : '';
  const part = Math.max(1, Math.trunc(Number(args.part)) || 1);
  const text = file || skill.hasInstructions ? await readPart(active, skill, file, part) : '';

  offer(active, skill);
  noteUse(turn, skill.id);
  yield { case: 'skillLoaded', value: skill.id };
  if (file || part > 1) return text;
  if (text) keepLoaded(state, loadedSkill(skill, text));
  return `${describeInFull(skill, { instructionsShown: true })}\n${text}`.trimEnd();
}

async function planCall(active: ActiveTurn, id: string, args: unknown): Promise<SkillCall> {
  const entry = await active.parts.catalog.require(id, active.caller);
  const { skill } = entry;
  try {
    const argumentsJson = JSON.stringify(checkCall(active.parts, entry, args));
    const briefed = active.turn.briefed.find((loaded) => loaded.skill?.id === skill.id);
    if (briefed) keepLoaded(active.session.state, briefed);
    return create(SkillCallSchema, {
      skill: refOf(skill),
      argumentsJson,
      state: CallState.PLANNED,
      repeatable: isRepeatable(skill),
    });
  } catch (error) {
    if (toHermesError(error).code !== 'invalid_arguments') throw error;
    // The model may never have seen the schema.
    throw new HermesError(
      'invalid_arguments',
      `${messageOf(error)} Nothing was run. Its schema: ${skill.parametersJson || '{}'}`,
    );
  }
}
