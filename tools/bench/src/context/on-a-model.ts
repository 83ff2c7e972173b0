import { devNull } from 'node:os';
import { loadConfig } from '@hermes/config';
import { functionName } from '@hermes/context';
import { connectModel, type Model } from '@hermes/model';
import { realModel } from '@hermes/real-model';
import { ADMIN, type Agent } from '../agent.js';
import { mean, round, type Figures } from '../benchmark.js';
import { asFunction, catalogFor, readToolSet, tasksOf, withTools, type Task, type Tool } from './tool-set.js';

/** How often a real model's first call of a skill is the right one. */
export async function measureOnAModel(
  data: string,
  { size, queries, layout }: { size: number; queries: number; layout: string },
): Promise<Figures> {
  const set = readToolSet(data, 'seal-tools');
  const tasks = tasksOf(set).slice(0, queries);
  const tools = catalogFor(tasks, set.tools, size);
  const server = await realModel();
  const figures: Figures = { model: server.name, skills: tools.length, queries: tasks.length };
  const score = async (
    way: string,
    choose: (task: Task, n: number) => Promise<string | undefined>,
  ): Promise<void> => {
    const right: number[] = [];
    for (const [n, task] of tasks.entries()) {
      const chosen = await choose(task, n);
      console.error(`${way}: wanted ${task.tool.id}, got ${chosen ?? 'no call'}`);
      right.push(Number(chosen === task.tool.id));
    }
    figures[`${way}_right`] = round(mean(right));
  };

  try {
    const { model } = connectModel(loadConfig({ file: devNull, dataDir: '.', env: server.env }), server.env);
    if (!model) throw new Error('The environment names a model, but no endpoint for it.');
    await score('everything', (task) => chooseFromAll(model, tools, task));
    const env = { ...server.env, HERMES_CONTEXT_LAYOUT: layout, HERMES_AGENT_MAX_STEPS: '3' };
    await withTools(tools, env, (agent) => score(layout, (task, n) => chooseThroughRuntime(agent, task, n)));
    return figures;
  } finally {
    server.stop();
  }
}

async function chooseFromAll(model: Model, tools: Tool[], { text }: Task): Promise<string | undefined> {
  const messages = [
    { role: 'system' as const, content: 'You are a helpful assistant. Use tools when they help.' },
    { role: 'user' as const, content: text },
  ];
  const functions = tools.map((tool) => asFunction({ ...tool, name: functionName(tool.id) }));
  const stream = model.stream({ messages, tools: functions }, new AbortController().signal);
  let next = await stream.next();
  while (!next.done) next = await stream.next();
  const [call] = next.value.toolCalls;
  return tools.find(({ id }) => functionName(id) === call?.name)?.id;
}

/** Stricter on us than on the other way: a call starts only if its arguments pass the schema. */
async function chooseThroughRuntime(
  { planner }: Agent,
  { text }: Task,
  n: number,
): Promise<string | undefined> {
  for await (const { event } of planner.runTurn({ sessionId: `query-${n}`, text }, ADMIN)) {
    if (event.case === 'callStarted') return event.value.skillId;
  }
  return undefined;
}
