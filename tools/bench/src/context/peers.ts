import type { ChatMessage, ChatRequest, ToolDefinition } from '@hermes/model';
import { plainBm25, routeBy } from '../routing/baselines.js';
import type { SimulatedTurn } from './bill.js';
import { ANSWER, asFunction, RESULT, type Task, type Tool } from './tool-set.js';

// The ways of other agents, each in its cheapest fair form: a one-line system prompt, a tool list that
// never changes, and a history that only grows, so that all of it stays cached.

/** A tool call, and what it returns. */
type Step = [name: string, args: object, result: unknown];

interface Way {
  system: string;
  tools: ToolDefinition[];
  /** The steps before the answer. A turn that misses the skill is charged as one that finds it. */
  turn(task: Task): Promise<{ steps: Step[]; offered: boolean }>;
}

const ROLE = 'You are a helpful assistant. Use tools when they help.';
const text = { type: 'string' };
const helper = (name: string, description: string, properties: object): ToolDefinition =>
  asFunction({
    id: name,
    name,
    description,
    parameters: { type: 'object', properties, required: Object.keys(properties) },
  });
const SEARCH = helper('search', 'Search the skills.', { query: text });
const LOAD = helper('load', 'Show a skill in full.', { name: text });
const RUN = helper('run', 'Run a skill.', { name: text, arguments: { type: 'object' } });

const load = ({ tool }: Task): Step => ['load', { name: tool.name }, asFunction(tool).function];
const run = (task: Task): Step => ['run', { name: task.tool.name, arguments: task.arguments }, RESULT];

function listing(shown: Tool[], lines: string[]): Way {
  return {
    system: `${ROLE}\nSkills:\n${lines.join('\n')}`,
    tools: [LOAD, RUN],
    turn: async (task) => ({ steps: [load(task), run(task)], offered: shown.includes(task.tool) }),
  };
}

/** The model's search is taken to be the request itself, and is charged as six words of it. */
function searching(tools: Tool[], loadsFirst: boolean): Way {
  const skills = tools.map((tool) => ({
    ...tool,
    hash: '',
    keywords: [],
    examples: [],
    parametersJson: '',
    body: '',
  }));
  const score = plainBm25(skills);
  return {
    system: ROLE,
    tools: loadsFirst ? [SEARCH, LOAD, RUN] : [SEARCH, RUN],
    async turn(task) {
      const best = routeBy(await score(task.text), skills).ranked.slice(0, 5);
      const found = best.flatMap(({ id }) => tools.find((tool) => tool.id === id) ?? []);
      const shown = found.map((tool) =>
        loadsFirst ? `${tool.name}: ${tool.description.slice(0, 150)}` : asFunction(tool).function,
      );
      const search: Step = ['search', { query: task.text.split(' ').slice(0, 6).join(' ') }, shown];
      return {
        steps: [search, ...(loadsFirst ? [load(task)] : []), run(task)],
        offered: found.includes(task.tool),
      };
    },
  };
}

export const PEERS: Record<string, (tools: Tool[]) => Way> = {
  everything: (tools) => ({
    system: ROLE,
    tools: tools.map(asFunction),
    turn: async (task) => ({ steps: [[task.tool.name, task.arguments, RESULT]], offered: true }),
  }),
  list: (tools) =>
    listing(
      tools,
      tools.map(({ name, description }) => `${name}: ${description.slice(0, 60)}`),
    ),
  capped_list(tools) {
    let chars = 0;
    const line = ({ name, description }: Tool): string => `${name}: ${description}`;
    const shown = tools.slice(0, 150).filter((tool) => (chars += line(tool).length + 1) <= 18_000);
    return listing(shown, shown.map(line));
  },
  search: (tools) => searching(tools, true),
  search_whole: (tools) => searching(tools, false),
};

export async function simulate(way: Way, tasks: Task[]): Promise<SimulatedTurn[]> {
  const messages: ChatMessage[] = [{ role: 'system', content: way.system }];
  const request = (): ChatRequest => ({ tools: way.tools, messages: [...messages] });
  const turns: SimulatedTurn[] = [];
  for (const task of tasks) {
    const { steps, offered } = await way.turn(task);
    messages.push({ role: 'user', content: task.text });
    const calls = [request()];
    for (const [name, args, result] of steps) {
      const id = `call_${messages.length}_0`;
      messages.push(
        {
          role: 'assistant',
          content: null,
          tool_calls: [{ id, type: 'function', function: { name, arguments: JSON.stringify(args) } }],
        },
        { role: 'tool', tool_call_id: id, content: JSON.stringify(result) },
      );
      calls.push(request());
    }
    messages.push({ role: 'assistant', content: ANSWER });
    turns.push({ calls, offered });
  }
  return turns;
}
