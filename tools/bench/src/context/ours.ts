import type { ChatRequest } from '@hermes/model';
import { callTool, runSkill, startScriptedModel, type Move, type SeenRequest } from '@hermes/scripted-model';
import type { SimulatedTurn } from './bill.js';
import { ANSWER, names, withTools, type Task, type Tool } from './tool-set.js';

/** The steps that a model must take to run the task's skill, given what its first call shows. */
function movesFor(
  { tool, text, arguments: args }: Task,
  { messages }: SeenRequest,
): { moves: Move[]; offered: boolean } {
  const described = [messages[0], messages.at(-1)].some((message) =>
    message?.content?.includes(`### ${tool.id}\n`),
  );
  const offered = names(messages, text, tool.id);
  const search = offered ? [] : [callTool('find_skills', { query: text.split(' ').slice(0, 6).join(' ') })];
  const load = described ? [] : [callTool('load_skill', { skill: tool.id })];
  return { moves: [...search, ...load, runSkill(tool.id, args), ANSWER], offered };
}

/** Holds the conversations with the real runtime, on a provider that caches prefixes, and records what it sends. */
export async function converse(
  tools: Tool[],
  conversations: Task[][],
  env: Record<string, string>,
): Promise<SimulatedTurn[][]> {
  let task: Task;
  let plan: ReturnType<typeof movesFor> | undefined;
  const model = await startScriptedModel(
    (request) => (plan ??= movesFor(task, request)).moves.shift() ?? ANSWER,
  );
  const turn = async (ask: () => Promise<unknown>): Promise<SimulatedTurn> => {
    plan = undefined;
    await ask();
    return {
      calls: model.requests.splice(0) as ChatRequest[],
      offered: (plan as { offered: boolean } | undefined)?.offered ?? false,
    };
  };
  try {
    return await withTools(
      tools,
      { ...model.env, HERMES_MODEL_PREFIX_CACHE: 'true', ...env },
      async (agent) => {
        const held: SimulatedTurn[][] = [];
        for (const [n, tasks] of conversations.entries()) {
          const turns: SimulatedTurn[] = [];
          for (task of tasks)
            turns.push(await turn(() => agent.ask({ sessionId: `conversation-${n}`, text: task.text })));
          held.push(turns);
        }
        return held;
      },
    );
  } finally {
    await model.close();
  }
}
