import type { Task, Tool } from '../context/tool-set.js';
import type { Side } from './race.js';

export const viaRunSkill: Side['calls'] = ({ tool, arguments: args }) => [
  { name: 'run_skill', arguments: { skill: tool.id, arguments: args }, needs: tool.id },
];

/** `narrow` is the library's own filter, which is told the right three tools for free, or its own search. */
export function peerSide(program: string, tools: Tool[], narrow?: 'filter' | 'search'): Side {
  const definitions = tools.map(({ name, description, parameters }) => ({ name, description, parameters }));
  const search = ({ tool }: Task) => ({
    name: 'search_tools',
    arguments: { query: `${tool.name} ${tool.description}` },
    needs: 'search_tools',
  });
  return {
    name: narrow ? `${program}_${narrow}` : program,
    settings: { program, tools: definitions, narrow },
    calls: (task) => [
      ...(narrow === 'search' ? [search(task)] : []),
      { name: task.tool.name, arguments: task.arguments, needs: `"name":"${task.tool.name}"` },
    ],
  };
}

export function modelAt(url: string): Record<string, string> {
  return { HERMES_MODEL_BASE_URL: url, HERMES_MODEL_NAME: 'instant' };
}

export const BY_KEYWORDS = { HERMES_SKILL_ROUTER_MATCHING_ALGORITHM: 'keyword' };
