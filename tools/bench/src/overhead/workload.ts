import { catalogFor, readToolSet, tasksOf, type Task, type Tool } from '../context/tool-set.js';

/** Few enough that their sandboxes, and those that are started beside them, stay warm. */
const TASKS = 8;

export interface Workload {
  tasks: Task[];
  /** The tasks' own tools, among others. */
  toolsOf: (size: number) => Tool[];
}

export function readWorkload(data: string): Workload {
  const set = readToolSet(data, 'seal-tools');
  const tasks = tasksOf(set).slice(0, TASKS);
  const legal = set.tools.filter(({ name }) => /^[\w-]{1,60}$/.test(name));
  // Beyond the set's size come second and third versions of its tools, so a query's words match ever more.
  const others = legal.filter((tool) => !tasks.some((task) => task.tool === tool));
  const versions = [2, 3].flatMap((version) =>
    others.map((tool) => ({ ...tool, id: `${tool.id}_v${version}`, name: `${tool.name}_v${version}` })),
  );
  return {
    tasks,
    toolsOf: (size) => catalogFor(tasks, size > legal.length ? [...legal, ...versions] : legal, size),
  };
}
