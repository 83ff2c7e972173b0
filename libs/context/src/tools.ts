import type { ToolDefinition } from '@hermes/model';
import type { Skill } from '@hermes/proto';
import { hashOf } from '@hermes/skill-format';

function tool(name: string, description: string, properties: object, required: string[]): ToolDefinition {
  return {
    type: 'function',
    function: { name, description, parameters: { type: 'object', properties, required } },
  };
}

/** The same three for every call, as a change to the tool list costs the provider's whole cached prefix. */
export const TOOLS: ToolDefinition[] = [
  tool('find_skills', 'Search all skills by what you need done.', { query: { type: 'string' } }, ['query']),
  tool(
    'load_skill',
    "Read a skill's parameters and instructions, or one of its files. Runs nothing.",
    { skill: { type: 'string' }, file: { type: 'string' } },
    ['skill'],
  ),
  tool(
    'run_skill',
    'Run a skill by id. Calls in one reply run together. To chain them, name one with "as"; others may put ' +
      '"{{result:NAME.field}}" in arguments, and your answer may cite [NAME]. "{{ask:QUESTION}}" asks the user for a value.',
    {
      skill: { type: 'string' },
      // Said outright, or a server that constrains output to the schema allows only {}.
      arguments: { type: 'object', additionalProperties: true },
      as: { type: 'string' },
      after: { type: 'array', items: { type: 'string' } },
      priority: { type: 'integer' },
    },
    ['skill', 'arguments'],
  ),
];

/** A skill's id as a function name that providers accept. Different ids get different names. */
export function functionName(id: string): string {
  if (/^[\w-]{1,64}$/.test(id) && !TOOLS.some((fixed) => fixed.function.name === id)) return id;
  return `${id.replace(/[^\w-]+/g, '_').slice(-55)}_${hashOf(id).slice(0, 8)}`;
}

/** A skill as a function of its own, for the `native` layout. */
export function nativeTool({ id, description, parametersJson }: Skill): ToolDefinition {
  const parameters = { type: 'object', properties: {}, ...(JSON.parse(parametersJson || '{}') as object) };
  return { type: 'function', function: { name: functionName(id), description, parameters } };
}
