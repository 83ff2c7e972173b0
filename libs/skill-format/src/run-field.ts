import { create } from '@bufbuild/protobuf';
import { AgentSchema, CommandSchema, type Skill } from '@hermes/proto';
import { asText, warn, whole } from './field-values.js';
import { normalKey, type Field } from './fields.js';
import { isRecord } from './json.js';

const MAX_AGENT_STEPS = 100;
const RUN_KINDS = 'python, node, command, http and agent';

/** What a call runs. A skill whose `run` is wrong still loads, with the cause in `runProblem`. */
export function runOf(skill: Skill, field: Field): Skill['run'] {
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
